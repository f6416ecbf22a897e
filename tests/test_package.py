import json
import subprocess
import sys
from pathlib import Path

import pytest

import kglink

# Runs the uses in one process that can import no extra, and prints how each failed.
WITHOUT_EXTRAS = """
import json, sys

sys.modules |= dict.fromkeys(
    "torch transformers fasttext fastapi starlette pydantic uvicorn spacy pandas pyspark".split()
)
import kglink
from kglink import *
from kglink.cli import main

def cli(command):
    main(command.split(), standalone_mode=False)

for use in sys.argv[1:]:
    try:
        exec(use)
        print(json.dumps("no error"))
    except Exception as error:
        print(json.dumps(str(error)))
"""
USES = {
    "kglink.link_column(None, 'text', 'demo')": "pandas",
    "import kglink.integrations.spark": "spark",
    "import kglink.integrations.spacy": "spacy",
    "import kglink.encoders.subwords": "fasttext",
    "cli('serve --kg demo --ranker fast')": "server",
    "kglink.Linker('demo', device='cuda')": "train",
    "cli('train --kg demo --output out')": "train",
    **{
        f"kglink.train('demo', 'gold.jsonl', output='out', ranker={ranker!r})": "train"
        for ranker in ("default", "fast", "matcher", "xlnn")
    },
}


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extras")
    gold = {"text": "Warsaw", "links": [{"iri": "http://www.wikidata.org/entity/Q270"}]}
    (folder / "gold.jsonl").write_text(json.dumps(gold))
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *USES]
    lines = subprocess.check_output(command, cwd=folder, text=True, timeout=300).splitlines()
    return dict(zip(USES, map(json.loads, lines), strict=True))


@pytest.mark.parametrize(("use", "extra"), USES.items())
def test_a_missing_extra_prints_the_command_that_installs_it(errors, use, extra):
    assert errors[use].endswith(f' -m pip install "kglink[{extra}]"')
    assert sys.executable in errors[use]


def test_the_version_is_that_of_the_changelog():
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text("utf-8")
    assert changelog.split("## ")[1].split()[0] == kglink.__version__
