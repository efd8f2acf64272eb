"""One data set type, a reader per format, and the crop cache."""
