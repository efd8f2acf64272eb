"""The networks, in built-in Keras layers only, so that their files load and export anywhere."""
