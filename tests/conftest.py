import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def unavailable():
    """Skips a test whose data or server is missing. In CI, where nothing may be, it fails."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared(unavailable):
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        unavailable("needs the data in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _empty_home(tmp_path_factory):
    """Keeps tests away from the user's own stores."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGLINK_HOME", str(tmp_path_factory.mktemp("home")))
        yield
