"""Stored probabilities, `predict` from an experiment or an export, and the stock card agree."""

import contextlib
import functools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from idiomsearch import Predictor
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.inference.export import export_ensemble
from idiomsearch.inference.trained_backbone import save_encoder
from idiomsearch.models.backbone import Backbone
from tests import tiny
from tests.inference.experiments import add_ensemble, run_experiment
from tests.search.helpers import run_inline, write_space

TOKENS, SEQUENCES = "token-classification", "text-classification"
FAMILIES = {
    "BERT": ("bert", {"input_form": "both", "markers": True}),
    "RoBERTa": ("roberta", {"input_form": "both", "head": "first_token"}),
    "XLM-R": ("xlm-roberta", {"input_form": "expression"}),
    "CamemBERT": ("camembert", {"input_form": "plain", "markers": True}),
    "ModernBERT": ("modernbert", {"input_form": "context", "markers": True}),
    "DeBERTa-v3": ("deberta-v2", {"input_form": "both", "train_layers": 1}),
    "RemBERT": ("rembert", {"input_form": "both"}),
    "Llama": ("llama", {"input_form": "repeat", "markers": True, "lora_rank": 4}),
    "Qwen 2": ("qwen2", {"input_form": "repeat", "train_layers": 1}),
    "Qwen 3": ("qwen3", {"input_form": "context", "train_layers": 0}),
    "GPT-2": ("gpt2", {"input_form": "both", "train_layers": 1}),
}
SAME_AS = {"mmBERT": "ModernBERT"}
QUICK = {"keep_layers": 2, "epochs": 1, "evaluations_per_epoch": 1, "max_length": 40}

# The expression, and its sentence with braces round the span.
AWKWARD = [
    ("red moon", "we saw a {red moon} today ."),
    ("pe\u0301 frio", "e\u0301 a cafe\u0301 {pe\u0301 frio} ac\u0327a\u0303o"),
    ("red\xa0moon", "we\xa0saw {red\xa0moon}\xa0today"),
    (" red moon\t", "\ufeff \u200b we saw\r\nit\r{ red moon }there \n"),
    ("red moon", "🐟 👩\u200d🔬 {red} {moon} 🐟"),
    ("red moon", "{red} is  the\u2009\u202f{moon}"),
    ("red moon", "<s> [SEP] </s> {red moon} <|endoftext|> <mask> [MASK]"),
    ("魚", "大きな{魚}だ \u1112\u1161\u11ab"),
    ("ﬁsh", "İ ½ \u212b {ﬁsh} \u202eRTL"),
    ("soft", "we saw {\xad} it"),
    ("red moon", "we saw it " * 20 + "{red moon}" + " and then left" * 20),
    ("the cold deep thin wild red apple horse cloud door salt moon", "a {cold deep} moon"),
]


@pytest.fixture(scope="module", autouse=True)
def _bare_members():
    """A model trains for a few steps, whatever it learns, and its ensemble changes nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("idiomsearch.ensemble.build.fit_calibration", lambda *arguments: None)
        patch.setattr("idiomsearch.training.stopping.final_collapse", lambda *arguments: None)
        yield


@pytest.fixture(scope="module")
def rows():
    found = []
    for number, (mwe, marked) in enumerate(AWKWARD):
        braces = [match.start() - i for i, match in enumerate(re.finditer("[{}]", marked))]
        spans = [list(pair) for pair in zip(braces[::2], braces[1::2], strict=True)]
        row = {"id": f"a{number}", "language": "EN", "mwe": mwe, "spans": spans}
        context = {"previous": " e\u0301\xa0we left .\r\n", "next": "\ufeffthen\xa0a\u0303 ."}
        context = context if number % 3 else dict.fromkeys(context, "")
        found.append(row | context | {"target": re.sub("[{}]", "", marked)})
    return found


@pytest.fixture(scope="module")
def data(tmp_path_factory, rows):
    """The tiny task, with the awkward rows as its test set."""
    folder = tmp_path_factory.mktemp("awkward")
    splits = {"test": rows}
    for row in tiny.task_rows(train=24, dev=16)[:40]:
        start, label = row["target"].index(row["mwe"]), ["idiomatic", "literal"][row["label"]]
        row |= {"spans": [[start, start + len(row["mwe"])]], "label": label}
        splits.setdefault(row.pop("split"), []).append({k: row[k] for k in [*rows[0], "label"]})
    for name, split in splits.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in split))
    return folder


def trained(folder, data, backbone, **parameters):
    trial = {"backbone": backbone, "learning_rate": 1e-2} | QUICK | parameters
    experiment = run_experiment(folder / "experiment", data, [trial], span_format="characters")
    add_ensemble(experiment)
    return experiment


def card_code(folder):
    return re.search(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.S)[1]


def by_the_card(folder):
    with contextlib.chdir(folder):
        exec(card_code(folder), defined := {})
    return defined["idiomatic_probability"]


def assert_roads_agree(experiment, rows, folder, *, stock=True):
    stored = experiment.predictions().to_pandas().query("split == 'test'").idiomatic_probability
    assert stored.std() > 1e-3
    expected = pytest.approx(list(stored), abs=1e-5)
    export_ensemble(experiment.root, folder / "export")
    for model in (experiment.root, folder / "export"):
        found = Predictor.load(str(model)).predict_many(pd.DataFrame(rows))
        assert [each.idiomatic_probability for each in found] == expected, model
    if stock:
        export_ensemble(experiment.root, folder / "stock", format="transformers")
        (member,) = (folder / "stock").glob("t0*")
        use, names = by_the_card(member), ("target", "mwe", "spans", "previous", "next")
        assert [use(*(row[name] for name in names)) for row in rows] == expected
        assert use("We saw it.", "red moon", []) is None


def assert_saved_backbone_is_the_stock_encoder(experiment, folder):
    save_encoder(f"{experiment.root}:t0000", folder / "saved", trust_remote_code=False)
    saved, stock = (Backbone.pin(str(folder / name)).model() for name in ("saved", "stock/t0000"))
    assert_close(saved.state_dict(), stock.state_dict())


def test_every_family_of_the_manual_is_here():
    manual = (Path(__file__).parents[2] / "docs/backbones.md").read_text("utf-8")
    _, *cells = re.findall(r"^\| (.+?) \|", manual, re.M)
    assert {name for cell in cells for name in cell.split(", ")} == {*FAMILIES, *SAME_AS}


@pytest.mark.parametrize("name", FAMILIES)
def test_every_road_gives_the_same_probabilities(name, data, rows, tmp_path):
    family, parameters = FAMILIES[name]
    backbone = tiny.make_backbone(tmp_path / "model", family, own=True, initializer_range=0.3)
    assert_roads_agree(trained(tmp_path, data, backbone, **parameters), rows, tmp_path)

    card = ModelCard.load(tmp_path / "stock/t0000/README.md")
    assert card.data.pipeline_tag == (SEQUENCES if "head" in parameters else TOKENS)
    for folder in ("stock/t0000", "export/pretrained/1"):  # they have only the kept layers
        names = " ".join(load_file(tmp_path / folder / "model.safetensors"))
        assert (".1." in names, ".2." in names, "lora" in names) == (True, False, False)


def test_stock_export_of_lora_leaves_other_weights_in_half_precision(data, rows, tmp_path):
    backbone = tiny.make_backbone(tmp_path / "model", "llama", own=True, initializer_range=0.3)
    transformers.AutoModel.from_pretrained(backbone, dtype="bfloat16").save_pretrained(backbone)
    experiment = trained(tmp_path, data, backbone, lora_rank=4, train_layers=1, input_form="repeat")
    assert_roads_agree(experiment, rows, tmp_path)
    stored = load_file(tmp_path / "stock/t0000/model.safetensors")
    frozen, adapted = (stored[f"model.layers.{n}.mlp.up_proj.weight"].dtype for n in (0, 1))
    assert (frozen, adapted) == (torch.bfloat16, torch.float32)


def test_a_card_gives_the_licence_and_says_when_there_is_no_head(data, backbone, tmp_path, caplog):
    licensed = shutil.copytree(backbone, tmp_path / "model")
    (licensed / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    trials = [{"backbone": str(licensed)}, {"backbone": backbone, "pooling": "span+first_token"}]
    experiment = run_experiment(tmp_path / "made", data, [QUICK | trial for trial in trials])
    add_ensemble(experiment)
    export_ensemble(experiment.root, out := tmp_path / "stock", format="transformers")

    whole, headless = (ModelCard.load(out / name / "README.md") for name in ("t0000", "t0001"))
    assert (whole.data.license, whole.data.language) == ("apache-2.0", ["en", "pt"])
    assert "licence couldn't be read" in headless.text
    assert headless.data.pipeline_tag == "feature-extraction"
    assert "encoder alone" in headless.text
    assert "t0001: transformers has no class for its head" in caplog.text
    with contextlib.chdir(out / "t0001"):
        exec(card_code(out / "t0001"), defined := {})
    assert defined["vectors"]("we saw a red moon", "red moon", [(9, 17)]).shape == (2, 32)


@pytest.mark.cluster
def test_a_card_needs_neither_idiomsearch_nor_peft(data, backbones, tmp_path):
    experiment = trained(tmp_path, data, backbones("llama"), lora_rank=4, input_form="repeat")
    export_ensemble(experiment.root, tmp_path / "stock", format="transformers")
    folder = tmp_path / "stock/t0000"
    barred = 'import sys\nsys.modules["idiomsearch"] = sys.modules["peft"] = None\n'
    printed = subprocess.check_output(
        [sys.executable, "-c", barred + card_code(folder)], cwd=folder
    )
    found = Predictor.load(str(experiment.root)).predict("He is a big fish in banking.", "big fish")
    assert float(printed) == pytest.approx(found.idiomatic_probability, abs=1e-5)


def with_adapter(folder, family="xlm-roberta"):
    """Whole weights, and beside them an adapter that changes much. Returns PEFT's own model."""
    import peft

    tiny.make_backbone(folder, family, tags=["O", "B-LOC"])
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder)
    settings = {"r": 2, "target_modules": ["query", "value", "q_proj"], "init_lora_weights": False}
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type="TOKEN_CLS", **settings))
    for name, parameter in adapted.named_parameters():
        if "modules_to_save" in name:  # the head, which PEFT saves whole
            torch.nn.init.normal_(parameter)
    adapted.save_pretrained(folder)
    return adapted.eval()


@torch.no_grad()
def test_a_backbone_with_an_adapter_computes_what_peft_does(tmp_path):
    adapted, ids = with_adapter(tmp_path), torch.tensor([[0, 5, 6, 7, 2]])
    expected, backbone = adapted(ids, output_hidden_states=True), Backbone.pin(str(tmp_path))
    assert_close(backbone.model()(ids).last_hidden_state, expected.hidden_states[-1])
    assert_close(backbone.token_classifier()(ids).logits, expected.logits)
    config = tmp_path / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"lora_alpha": 1}))
    with pytest.raises(InputError, match="have changed"):
        Backbone.pin(str(tmp_path), backbone.revision)


def test_an_adapter_is_not_left_out_for_want_of_peft(tmp_path, monkeypatch):
    with_adapter(tmp_path)
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(InputError, match=r'The adapter in .* needs PEFT.* "pip install peft"'):
        Backbone.pin(str(tmp_path)).model()


@pytest.mark.parametrize(
    ("family", "parameters", "pickled"),
    [("xlm-roberta", {}, False), ("llama", {"lora_rank": 2}, False), ("bert", {}, True)],
)
def test_roads_agree_on_a_backbone_with_an_adapter(
    family, parameters, pickled, data, rows, tmp_path
):
    with_adapter(model := tmp_path / "model", family)
    if pickled:
        torch.save(load_file(model / "model.safetensors"), model / "pytorch_model.bin")
        (model / "model.safetensors").unlink()
    assert_roads_agree(
        experiment := trained(tmp_path, data, str(model), **parameters), rows, tmp_path
    )
    assert_saved_backbone_is_the_stock_encoder(experiment, tmp_path)


@contextlib.contextmanager
def as_in_0_2_0(root, **how):
    """What is trained in this block runs its backbones `how`, and is stored as that release did."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backbone, "__init__", functools.partialmethod(Backbone.__init__, **how))
        yield
    for file in root.rglob("*.safetensors"):
        weights = load_file(file)
        for name in [name for name in weights if name.endswith("format")]:
            del weights[name]
            weights[name.removesuffix("format") + "saw_token_types"] = torch.tensor(True)
        save_file(weights, file)
    for file in root.glob("relatedness/*.parquet"):
        pd.read_parquet(file).drop(columns="format").to_parquet(file)


@pytest.mark.parametrize("train_layers", [None, 1])
def test_gpt2_weights_that_learnt_with_token_types_predict_as_they_did(
    train_layers, data, rows, tmp_path
):
    backbone = tiny.make_backbone(tmp_path / "model", "gpt2", own=True)
    with as_in_0_2_0(tmp_path / "experiment", zero_types=True):
        experiment = trained(tmp_path, data, backbone, train_layers=train_layers)
    assert_roads_agree(experiment, rows, tmp_path)
    assert_saved_backbone_is_the_stock_encoder(experiment, tmp_path)


def test_weights_that_learnt_on_an_unmerged_adapter_predict_as_they_did(data, rows, tmp_path):
    with_adapter(tmp_path / "model")
    with as_in_0_2_0(tmp_path / "experiment", unmerged=True):
        experiment = trained(tmp_path, data, str(tmp_path / "model"), train_layers=1)
    assert_roads_agree(experiment, rows, tmp_path)
    assert_saved_backbone_is_the_stock_encoder(experiment, tmp_path)


@pytest.mark.parametrize("old", [False, True])
def test_roads_agree_on_gpt2_as_sentence_encoder_and_tagger(
    old, data, rows, backbone, tmp_path, monkeypatch
):
    monkeypatch.setenv("IDIOMSEARCH_CACHE", str(tmp_path / "cache"))
    gpt2 = tiny.make_backbone(tmp_path / "model", "gpt2", own=True, tags=["O", "B-LOC"])
    parameters = QUICK | {"relatedness": gpt2, "feature_entity": True, "learning_rate": 1e-2}
    space = write_space(
        *(tmp_path, backbone, data, parameters),
        data={"path": str(data), "span_format": "characters"},
        ner={"tagger": gpt2},
        ensemble={"method": "mean"},
    )
    root = tmp_path / "experiment"
    with as_in_0_2_0(root, zero_types=True) if old else contextlib.nullcontext():
        run_inline(space, out=root)
    assert_roads_agree(ExperimentFolder(root), rows, tmp_path, stock=False)
