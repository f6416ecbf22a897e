"""Multi-grained text matching (Huang, Wang, Wang, Liu and Liu, Interspeech 2020)."""
