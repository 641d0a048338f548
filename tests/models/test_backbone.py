import pytest

from idiomsearch.errors import InputError
from idiomsearch.models.backbone import Backbone
from tests import tiny


def test_model_that_cannot_be_had_is_named():
    with pytest.raises(InputError, match='Model "nobody/nothing" can\'t be downloaded'):
        Backbone.pin("nobody/nothing")


def test_folder_that_changed_is_refused(tmp_path):
    revision = Backbone.pin(tiny.make_backbone(tmp_path)).revision
    with pytest.raises(InputError, match="have changed"):
        Backbone.pin(tiny.make_backbone(tmp_path, initializer_range=0.3), revision)


def test_checkpoint_that_lacks_weights_is_refused(tmp_path):
    config = tmp_path / "config.json"
    tiny.make_backbone(tmp_path)
    config.write_text(
        config.read_text().replace('"num_hidden_layers": 3', '"num_hidden_layers": 4')
    )
    with pytest.raises(InputError, match="would be random"):
        Backbone.pin(str(tmp_path)).model()
