"""Graphs in: readers, the local store and remote endpoints, all behind `KnowledgeGraph`."""
