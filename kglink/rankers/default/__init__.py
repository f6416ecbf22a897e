"""The `default` ranker, and `fast`, which is its first pass alone."""
