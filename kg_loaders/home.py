"""Where kglink keeps things on disk."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Holds the named stores."""
    return Path(os.environ.get("KGLINK_HOME") or platformdirs.user_data_path("kglink"))


def cache_folder() -> Path:
    """Holds what can be made again: prepared encoders, downloads and remote replies."""
    return Path(os.environ.get("KGLINK_CACHE") or platformdirs.user_cache_path("kglink"))


def offline() -> bool:
    """Whether the user has forbidden all use of the network."""
    return os.environ.get("KGLINK_OFFLINE", "").lower() not in ("", "0", "false", "no")
