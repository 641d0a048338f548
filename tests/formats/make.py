"""Write the fixture of the current format: `python -m tests.formats.make`.

Run it when the format's version is raised. A fixture that was released is never written again.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from idiomsearch.experiment.manifest import FORMAT_VERSION
from tests import tiny
from tests.own_code import write_examples

# As much of the format as a small search can show. Paths are relative, and models have hub names.
SPACE = {
    "data": {"path": "task", "setting": "one_shot", "holdout": 0.3, "tests": ["news.csv"]},
    "parameters": {
        "backbone": "tiny/encoder",
        "learning_rate": 1e-2,
        "batch_size": 8,
        "epochs": 8,
        "evaluations_per_epoch": 1,
    },
    "variants": {
        "span": {"pooling": "span+expression", "markers": True, "checkpoint_per_language": True},
        "pointer": {"head": "span_prediction", "input_form": "both", "epochs": 16},
        "neamer": {"head": "neamer", "ner_stage": True, "train_layers": 1},
        "exemplar": {"head": "exemplar", "train_layers": 1, "epochs": 16},
        "own": {
            "head": "attentive",
            "attentive__focus": 2,
            "loss": "focal",
            "own_features": "early",
        },
        "lora": {"lora_rank": 2, "keep_layers": 1, "input_form": "repeat", "epochs": 16},
        "ridge": {"head": "ridge", "relatedness": "tiny/encoder", "ridge_penalty": 10},
        "overflowing": {"learning_rate": 1e30},
    },
    "ner": {"tagger": "tiny/tagger", "ner_train": "task/entities.conll", "ner_learning_rate": 1e-2},
    "search": {
        "sampler": "grid",
        "pruning": False,
        "objective": "accuracy",
        "reserve_seeds": [49, 81],
    },
    "resources": {"cpus": 1, "gpus": 0, "concurrency": 1},
    "ensemble": {"method": "mean", "top_members": 7, "estimate_folds": 2},
}


def publish(hub, name, **options):
    """A tiny model where the hub's client would have put it."""
    home, commit = hub / f"models--tiny--{name}", "0" * 39 + str(len(name))
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "intermediate_size": 16}
    tiny.make_backbone(home / "snapshots" / commit, **shape, **options)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(commit)


def main():
    folder = Path(__file__).parent / str(FORMAT_VERSION)
    folder.mkdir()
    publish(folder / "hub", "encoder")
    publish(folder / "hub", "tagger", family="bert", tags=["O", "B-LOC"])
    task = tiny.write_task(folder / "task")
    tiny.write_entities(task / "entities.conll")
    with (task / "train.csv").open("a", newline="") as file:  # one-shot examples
        for row in tiny.make_rows("shots", 14, tiny.NOUNS[5:]):
            text = [row[name] for name in ("language", "mwe", "previous", "target", "next")]
            label = "literal" if row["label"] else "idiomatic"
            csv.writer(file).writerow([f"s{row['id']}", *text, label])
    shutil.copy(Path(__file__).parent / "folds-2" / "news.csv", folder)
    (folder / "space.yaml").write_text(json.dumps(SPACE, indent=1) + "\n")
    code = " ".join(f"--code {file.name}" for file in write_examples(folder))
    environment = os.environ | {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1"}
    for command in (
        f"search space.yaml --out experiment {code} --set startup_trials=5",
        f"search space.yaml --out experiment {code} --revise",
        "ensemble experiment --name ruled --method probability_stacker --rule one_shot --rule pool",
        "export experiment --out export",
    ):
        words = [sys.executable, "-m", "idiomsearch", *command.split()]
        subprocess.run(words, cwd=folder, env=environment, check=True)
    shutil.rmtree(folder / "experiment" / "logs")  # they name this machine's paths


if __name__ == "__main__":
    main()
