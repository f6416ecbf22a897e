"""Training the `default` and `fast` rankers."""
