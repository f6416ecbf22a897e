"""Readers reduce dumps, RDF and tables to facts. Start with `blocks`."""
