"""Finding the spans that may be names."""
