import json
import sys
from pathlib import Path

import pytest

import kglink


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "graph.nt").write_text('<urn:x:paris> <http://schema.org/name> "Paris" .\n')
    kglink.load(folder / "cities", folder / "graph.nt", workers=1, progress=False)
    return folder / "cities"


@pytest.fixture
def gold(tmp_path):
    rows = (
        {
            "id": f"{n}-{lang}",
            "lang": lang,
            "text": f"{lang} {n} Paris",
            "links": [{"iri": "urn:x:paris"}],
        }
        for n in range(30)
        for lang in ("en", "de")
    )
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "gold.jsonl"


@pytest.fixture
def trainer(monkeypatch):
    """Puts `counting_trainer` in the place of the default one."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    import counting_trainer

    monkeypatch.setitem(sys.modules, "kglink.training.default.trainer", counting_trainer)
    monkeypatch.setattr(counting_trainer, "jobs", [])
    monkeypatch.setattr(counting_trainer, "steps", [])
    return counting_trainer
