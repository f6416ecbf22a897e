"""Evidence about a mention and a candidate."""
