import csv

from idiomsearch import Predictor
from tests import tiny
from tests.search.helpers import run_inline


def test_a_language_that_was_stored_letter_by_letter_is_still_known(tmp_path, backbone, caplog):
    rows = tiny.make_rows("train", 200, tiny.NOUNS, 0)
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [["language", "mwe", "target", "label"]]
            + [
                [r["language"].replace("PT", "中-文"), r["mwe"], r["target"], usage]
                for r in rows
                for usage in [("idiomatic", "literal")[r["label"]]]
            ]
        )
    parameters = {"backbone": backbone, "head": "ridge", "ridge_penalty": 1}
    space = {"parameters": parameters, "search": {"collapse_threshold": 0}}
    model = Predictor.load(run_inline(space, data=tmp_path / "a.csv", out=tmp_path / "e").path)

    def probability(language):
        return model.predict("A cold stone.", "cold stone", language=language).idiomatic_probability

    assert probability("中文") == probability("中-文")
    assert "never trained" not in caplog.text
    assert probability("ไทย") != probability("中文")
