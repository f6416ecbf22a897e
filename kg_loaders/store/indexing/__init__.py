"""Writes stores. Reading one needs nothing from here."""
