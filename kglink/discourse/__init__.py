"""One reading of a whole document: abbreviations, names that refer back, and coherence."""
