"""Finding the entities that a mention may name."""
