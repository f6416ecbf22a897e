"""Training rankers. Needs the `train` extra."""
