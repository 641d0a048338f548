"""What each kind of model scores and costs on the public corpora. `auto` has its order from this.

    python -m benchmarks.portfolio DATA OUT

DATA is as for `benchmarks.corpora`. Scores are on three folds of the rows to search on, so the
test files of `benchmarks.auto` play no part.
"""

import argparse
import csv
import sys
from pathlib import Path

from benchmarks.corpora import TASKS
from idiomsearch import run_search
from idiomsearch.config.configuration import SENTENCE_ENCODER
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.standings import standings

FOLDS = {
    "zero_shot": {},
    "one_shot": {"setting": "one_shot"},
    "dodiom": {"seen_share": 1},
    "magpie": {"max_rows": 4000},
}
SHARED = {"backbone": "FacebookAI/xlm-roberta-base", "input_form": "plain", "precision": "mixed"}
SHARED |= {"locality_features": True, "feature_entity": False, "class_weights": True}
SHARED |= {"keep_layers": 10, "batch_size": 32, "evaluations_per_epoch": 1}
RIDGE = {"head": "ridge", "ridge_feature_penalty": 300}
FROZEN = {"train_layers": 0, "learning_rate": 1e-3, "epochs": 4}
TUNED = {"train_layers": 1, "learning_rate": 3e-4, "epochs": 2}
SMALL = {"backbone": SENTENCE_ENCODER}
ENGLISH = {"backbone": "FacebookAI/roberta-base"}
RELATED = {"relatedness": True}
D, M = ["dodiom"], ["magpie"]
MODELS = {
    "small 6": (D + M, RIDGE | SMALL | {"keep_layers": 6, "ridge_penalty": 2000}),
    "small 4": (D + M, RIDGE | SMALL | {"keep_layers": 4, "ridge_penalty": 2000}),
    "small 6 rel": (D + M, RIDGE | SMALL | RELATED | {"keep_layers": 6, "ridge_penalty": 2000}),
    **{
        f"ridge {k} {p}": (D + M, RIDGE | {"keep_layers": k, "ridge_penalty": p})
        for k in (8, 10)
        for p in (1000, 4000, 16000)
    },
    "ridge 6": (M, RIDGE | {"keep_layers": 6, "ridge_penalty": 4000}),
    "ridge rel": (D + M, RIDGE | RELATED | {"ridge_penalty": 4000}),
    "small 8": (D + M, RIDGE | SMALL | {"keep_layers": 8, "ridge_penalty": 2000}),
    "small 10": (D + M, RIDGE | SMALL | {"keep_layers": 10, "ridge_penalty": 2000}),
    "small 8 300": (D + M, RIDGE | SMALL | {"keep_layers": 8, "ridge_penalty": 300}),
    "small 8/1": (D + M, TUNED | SMALL | {"keep_layers": 8, "learning_rate": 6e-4}),
    "small 8/2": (D, TUNED | SMALL | {"keep_layers": 8, "train_layers": 2, "learning_rate": 6e-4}),
    "small 8/1 ex": (
        D,
        TUNED | SMALL | {"keep_layers": 8, "learning_rate": 6e-4, "head": "exemplar"},
    ),
    "small 8/1 4ep": (D, TUNED | SMALL | {"keep_layers": 8, "learning_rate": 1e-3, "epochs": 4}),
    "ridge 10 300": (D, RIDGE | {"ridge_penalty": 300}),
    "span": (D + M, FROZEN),
    "span rel": (D + M, FROZEN | RELATED),
    "exemplar": (D, FROZEN | {"head": "exemplar"}),
    "tuned 10/1": (D + M, TUNED),
    **{
        f"en ridge {k}": (M, RIDGE | ENGLISH | {"keep_layers": k, "ridge_penalty": 4000})
        for k in (4, 6, 8, 10)
    },
    "en ridge rel": (M, RIDGE | ENGLISH | RELATED | {"ridge_penalty": 4000}),
}


def measure(data: Path, out: Path, task: str) -> list[dict]:
    TASKS[task](data).write(out / task)
    variants = {name: values for name, (tasks, values) in MODELS.items() if task in tasks}
    space = {"parameters": SHARED, "variants": variants}
    space["data"] = {"folds": 3, "missing_span": "skip"} | FOLDS[task]
    space["search"] = {"sampler": "grid", "pruning": False, "reserve_seeds": []}
    folder = ExperimentFolder(out / task / "experiment")
    run_search(
        space,
        data=out / task / "corpus.csv",
        out=str(folder.root),
        revise=folder.exists(),
        executor="inline",
    )
    found = standings(folder.trials(), folder.manifest().space)
    by_name = {each.trials[0].point["variant"]: each for each in found}
    return [
        {"corpus": task, "model": name, "f1": each.score and round(each.score, 3)}
        | {"gflops": round(each.cost.gflops, 1)}
        for name in variants
        if (each := by_name.get(name))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--corpora", choices=FOLDS, nargs="+", default=list(FOLDS))
    options = parser.parse_args()
    rows = [row for task in options.corpora for row in measure(options.data, options.out, task)]
    writer = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
