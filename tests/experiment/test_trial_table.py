import pandas as pd
import pytest

from tests import tiny
from tests.search.helpers import run_inline, train_with, write_space
from tests.search.pretend_training import pretend

FEATURE = """
import idiomsearch

@idiomsearch.feature("early")
def early(before, mwe, after, language, *, within={!r}):
    return len(before) < 20
"""


@pytest.mark.parametrize(("edited", "column"), [("half", ["20", "half"]), (0.5, [20, 0.5])])
def test_an_own_parameter_may_get_another_type_when_its_code_is_edited(
    tmp_path, backbone, monkeypatch, edited, column
):
    train_with(monkeypatch, pretend)
    task, code, out = tiny.write_task(tmp_path / "task"), tmp_path / "early.py", tmp_path / "out"
    space = write_space(
        tmp_path, backbone, task, {"own_features": "early"}, ensemble={"estimate_folds": 2}
    )
    code.write_text(FEATURE.format(20))
    run_inline(space, out=out, code=code)
    code.write_text(FEATURE.format(edited))
    experiment = run_inline(space, out=out, code=code, revise=True)
    assert experiment.trials()["early__within"].to_pylist() == column
    assert list(pd.read_parquet(out / "trials.parquet").early__within) == column
