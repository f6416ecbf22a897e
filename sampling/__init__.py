"""Context-aware neighbour sampling, triple verbalisation and subgraphs."""
