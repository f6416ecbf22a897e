"""Training the multi-grained matcher."""
