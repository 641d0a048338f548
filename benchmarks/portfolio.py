"""What each kind of model scores and costs on Dodiom and MAGPIE. `auto` has its order from this.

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
from idiomsearch.config.configuration import SENTENCE_ENCODER, Configuration
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.standings import standings

FOLDS = {"dodiom": {"seen_share": 1}, "magpie": {"max_rows": 4000}}
SHARED = {"input_form": "plain", "precision": "mixed", "class_weights": True}
SHARED |= {"locality_features": True, "feature_entity": False}
SHARED |= {"batch_size": 32, "evaluations_per_epoch": 1}
BACKBONES = {
    "MiniLM": SENTENCE_ENCODER,
    "XLM-R": "FacebookAI/xlm-roberta-base",
    "RoBERTa": "FacebookAI/roberta-base",
    "BERT": "google-bert/bert-base-cased",
}


def probe(penalty: int, **more: object) -> dict:
    return {"head": "ridge", "ridge_penalty": penalty, "ridge_feature_penalty": 300} | more


def trained(layers: int, rate: float, epochs: int, **more: object) -> dict:
    return {"train_layers": layers, "learning_rate": rate, "epochs": epochs} | more


MODELS = [  # a backbone, the layers kept, a name, the parameters, and the only corpus if any
    *[("MiniLM", kept, "probe", probe(2000), None) for kept in (4, 6, 8, 10)],
    ("MiniLM", 6, "probe with relatedness", probe(2000, relatedness=True), None),
    ("MiniLM", 8, "one layer tuned", trained(1, 6e-4, 2), None),
    ("MiniLM", 8, "two layers tuned", trained(2, 6e-4, 2), "dodiom"),
    ("MiniLM", 8, "one layer tuned with exemplars", trained(1, 6e-4, 2, head="exemplar"), "dodiom"),
    *[("XLM-R", 10, f"probe with penalty {p}", probe(p), None) for p in (1000, 4000, 16000)],
    ("XLM-R", 8, "probe", probe(4000), None),
    ("XLM-R", 10, "probe with relatedness", probe(4000, relatedness=True), None),
    ("XLM-R", 10, "span head", trained(0, 1e-3, 4), None),
    ("XLM-R", 10, "exemplar head", trained(0, 1e-3, 4, head="exemplar"), "dodiom"),
    ("XLM-R", 10, "one layer tuned", trained(1, 3e-4, 2), None),
    *[("BERT", kept, "probe", probe(4000), "magpie") for kept in (5, 8)],
    *[("RoBERTa", kept, "probe", probe(4000), "magpie") for kept in (4, 6, 8, 10)],
    ("RoBERTa", 10, "probe with relatedness", probe(4000, relatedness=True), "magpie"),
    ("RoBERTa", 8, "span head", trained(0, 1e-3, 4), "magpie"),
    ("RoBERTa", 7, "one layer tuned", trained(1, 3e-4, 2), "magpie"),
]


def measure(data: Path, out: Path, task: str) -> list[dict]:
    TASKS[task](data).write(out / task)
    variants = {
        f"{backbone} {kept}: {name}": {"backbone": BACKBONES[backbone], "keep_layers": kept} | own
        for backbone, kept, name, own, only in MODELS
        if only in (None, task)
    }
    space = {"parameters": SHARED, "variants": variants}
    space["data"] = {"folds": 3, "missing_span": "skip"} | FOLDS[task]
    space["search"] = {"sampler": "grid", "pruning": False}
    folder, corpus = ExperimentFolder(out / task / "experiment"), out / task / "corpus.csv"
    run_search(space, data=corpus, out=str(folder.root), revise=folder.exists(), executor="inline")
    found = {each.config_id: each for each in standings(folder.trials(), folder.manifest().space)}
    return [
        {"corpus": task, "model": name, "f1": each.score and round(each.score, 3)}
        | {"gflops": round(each.cost.gflops, 1)}
        for name, own in variants.items()
        for each in [found[Configuration(**SHARED | own).config_id]]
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
