"""Converting, quantising, verifying and timing models."""
