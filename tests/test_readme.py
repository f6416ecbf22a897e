import gzip
import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import kglink
from kglink.cli import main

ROOT = Path(__file__).parents[1]
WD = "http://www.wikidata.org/entity/"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("linking", "documents", "integrations", "architecture")),
    ],
)
def test_the_python_examples_run(page, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert WD + "Q" in capsys.readouterr().out


def test_the_readme_s_commands_run(tmp_path, monkeypatch):
    kglink.Linker("demo")  # the encoder's download is the only use of the network
    monkeypatch.setenv("KGLINK_OFFLINE", "1")
    monkeypatch.setenv("KGLINK_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Path("products.csv").write_text("id,label\nurn:x:1,Zorblat\n")
    item = {"type": "item", "id": "Q490", "labels": {"de": {"language": "de", "value": "Mailand"}}}
    Path("latest-all.json.gz").write_bytes(gzip.compress(f"[\n{json.dumps(item)}\n]\n".encode()))

    readme = (ROOT / "README.md").read_text("utf-8")
    commands = re.findall(r"(?:`|&& )kglink (\w+ [^`\n]+)", readme)
    results = [CliRunner().invoke(main, shlex.split(command)) for command in commands]
    assert [result.output for result in results if result.exit_code] == []
    assert WD + "Q7186" in results[0].stdout
    assert kglink.link("Mailand", kg="wikidata")[0].iri == WD + "Q490"
    for products in ("products", "products.csv"):
        assert kglink.link("Zorblat", kg=products)[0].iri == "urn:x:1"


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_vocabulary_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/vocabularies.md").read_text())[0], {})
    assert capsys.readouterr().out == "short stature urn:kglink:s1\nseizures urn:kglink:s2\n"
