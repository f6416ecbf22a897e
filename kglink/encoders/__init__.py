"""Texts to token states, and words to static vectors."""
