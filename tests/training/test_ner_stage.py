import pytest
import transformers

from idiomsearch.config.ner import NerSettings
from idiomsearch.data.entities import read_corpus
from idiomsearch.models.backbone import Backbone
from idiomsearch.storage import Location
from idiomsearch.training.ner_stage import run_ner_stage
from tests import tiny


@pytest.mark.parametrize(("family", "layers"), [("bert", None), ("rembert", 2)])
def test_ner_stage_learns_entities_and_stores_an_encoder_without_its_head(
    family, layers, backbones, tmp_path
):
    corpus = read_corpus([tiny.write_entities(tmp_path / "train.conll")], [])
    settings = NerSettings(ner_epochs=5, ner_learning_rate=1e-2, ner_train_layers=layers)
    original = Backbone.pin(backbones(family))
    stage = run_ner_stage(original, corpus, settings, Location(tmp_path / "experiment"), False)
    assert stage.entity_f1 > 0.9

    folder = tmp_path / "experiment" / stage.folder
    staged, report = transformers.AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not report["unexpected_keys"]
    moved = [
        not new.output.dense.weight.equal(old.output.dense.weight)
        for new, old in zip(staged.encoder.layer, original.model().encoder.layer, strict=True)
    ]
    assert moved == [layers is None, True, True]
    assert Backbone.pin(str(folder), stage.revision).tokenizer().tokenize("red moon") == [
        "red",
        "moon",
    ]
