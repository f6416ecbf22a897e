import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"

each_notebook = pytest.mark.parametrize("name", sorted(f.name for f in FOLDER.glob("*.ipynb")))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@each_notebook
def test_it_runs_and_every_view_draws(name, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "notebooks")
    notebook = nbformat.read(folder / name, 4)
    NotebookClient(notebook, timeout=None, resources={"metadata": {"path": folder}}).execute()
    # A view that fails to draw leaves an error among the outputs, but does not stop the cell.
    assert [output for output in outputs(notebook) if output.output_type == "error"] == []


@each_notebook
def test_it_is_saved_small_and_with_its_outputs(name):
    assert outputs(nbformat.read(FOLDER / name, 4))
    assert (FOLDER / name).stat().st_size < 200_000
