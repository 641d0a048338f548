import shutil
import subprocess
import sys

import huggingface_hub
import pytest
import transformers
from safetensors.torch import load_file, save_file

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


def test_missing_weights_are_noticed_beside_an_adapter(tmp_path):
    import peft

    model = transformers.AutoModel.from_pretrained(tiny.make_backbone(tmp_path))
    peft.get_peft_model(model, peft.LoraConfig(target_modules=["query"])).save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights[lost := "encoder.layer.1.output.dense.weight"]
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match=f'"{tmp_path}" lacks weights .* {lost}'):
        Backbone.pin(str(tmp_path)).model()


@pytest.fixture
def cached_without_tokenizer(backbone, tmp_path, monkeypatch):
    """A model's name and snapshot, as `AutoModel.from_pretrained` leaves them."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    cached, commit = tmp_path / f"models--lab--{tmp_path.name}", "a" * 40
    snapshot = cached / "snapshots" / commit
    shutil.copytree(backbone, snapshot, ignore=shutil.ignore_patterns("tokenizer*"))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    return f"lab/{tmp_path.name}", snapshot


def test_cached_model_gets_the_tokenizer_of_its_own_revision(
    cached_without_tokenizer, backbone, monkeypatch
):
    (name, snapshot), download = cached_without_tokenizer, huggingface_hub.snapshot_download

    def with_a_hub(name, *, revision, local_files_only, **options):
        if not local_files_only:
            assert revision == snapshot.name
            shutil.copytree(backbone, snapshot, dirs_exist_ok=True)
        return download(name, revision=revision, local_files_only=True, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", with_a_hub)
    assert Backbone.pin(name).count_tokens(["red moon"]) == [2]


def test_cached_model_without_tokenizer_is_refused_offline(cached_without_tokenizer):
    with pytest.raises(InputError, match=r"can't be downloaded \(.*tokenizer.*\).* prefetch"):
        Backbone.pin(cached_without_tokenizer[0])


def test_torchvision_for_another_torch_is_named_as_the_cause(backbone, tmp_path):
    (tmp_path / "torchvision").mkdir()
    (tmp_path / "torchvision/__init__.py").write_text(
        'raise RuntimeError("operator torchvision::nms does not exist")'
    )
    (tmp_path / "torchvision-0.23.0.dist-info").mkdir()
    (tmp_path / "torchvision-0.23.0.dist-info/METADATA").write_text(
        "Name: torchvision\nVersion: 0.23.0\n"
    )
    code = f"from idiomsearch.models.backbone import Backbone; Backbone.pin({backbone!r}).model()"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    message = run.stderr.splitlines()[-1]
    assert "torchvision::nms does not exist" in message
    assert '"pip uninstall torchvision"' in message


def test_unknown_architecture_is_not_blamed_on_torchvision(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "unheard-of"}')
    with pytest.raises(InputError, match="trust_remote_code"):
        Backbone.pin(str(tmp_path)).config()


def test_model_code_is_imported_before_the_meta_device_is_entered(backbone):
    """With torch 2.8 and the latest transformers, importing it there fails."""
    code = f"""
import sys, torch
from idiomsearch.models.backbone import Backbone

class Watcher:
    def find_spec(name, *arguments):
        if name.endswith("modeling_xlm_roberta"):
            print(torch.empty(0).device)

sys.meta_path.insert(0, Watcher)
Backbone.pin({backbone!r}).skeleton()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "cpu\n"
