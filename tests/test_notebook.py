"""docs/notebook.ipynb runs in a real kernel, with a tiny model in place of the one it names."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

from tests import tiny

NOTEBOOK = Path(__file__).parents[1] / "docs/notebook.ipynb"
SAMPLE = "idiomsearch/data/sample/Data/train_zero_shot.csv"


@pytest.mark.cluster
def test_the_notebook_goes_from_a_dataframe_to_an_export(tmp_path):
    words = sorted(set(re.findall(r"\w+", (NOTEBOOK.parents[1] / SAMPLE).read_text().lower())))
    backbone = tiny.make_backbone(tmp_path / "model", words=words, num_hidden_layers=4)
    text = re.sub(r"sentence-transformers/[\w-]+", str(backbone), NOTEBOOK.read_text())
    text = text.replace("all_data=True)", "all_data=True, executor='inline')")  # Ray has run once
    notebook = nbclient.execute(nbformat.reads(text, 4), cwd=str(tmp_path), timeout=600)
    results = [
        output.data["text/html"]
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result" and "text/html" in output.data
    ]
    assert "finished" in results[1] and "Learning rate" in results[1]
    assert re.search("idiomatic|literal", results[-1])
    assert (tmp_path / "models/notebook/export.json").exists()
