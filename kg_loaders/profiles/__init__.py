"""Profiles say which predicate is which, and which pages are no entities."""

from kg_loaders.profiles.files import get_profile
from kg_loaders.profiles.profile import Profile, Statement

__all__ = ["Profile", "Statement", "get_profile"]
