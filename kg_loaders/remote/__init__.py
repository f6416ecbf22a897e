"""SPARQL endpoints as graphs: live Wikidata, live DBpedia and any other."""

from kg_loaders.remote.graph import RemoteGraph, connect
from kg_loaders.remote.settings import Settings, is_remote

__all__ = ["RemoteGraph", "Settings", "connect", "is_remote"]
