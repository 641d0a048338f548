"""How many of the rows that `audit` puts first are rows whose labels were flipped at random.

python -m benchmarks.audit DATA OUT [dodiom] [small_magpie]
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

from benchmarks.corpora import TASKS, Task

SHARE = 0.05
_MODELS = {
    "dodiom": "backbone=FacebookAI/xlm-roberta-base keep_layers=8",
    "small_magpie": "backbone=FacebookAI/roberta-base keep_layers=8",
}
_PROBE = "head=ridge ridge_penalty=2000 input_form=plain folds=5 seen_share=1"


def precision(data: Path, out: Path, name: str) -> tuple[int, int]:
    """How many of the first 5% are flipped, and how many rows that is."""
    rows = [row | {"split": "train"} for row in TASKS[name](data).rows]
    flipped = set(random.Random(0).sample(range(len(rows)), round(SHARE * len(rows))))
    for number in flipped:
        rows[number]["label"] = "literal" if rows[number]["label"] == "idiomatic" else "idiomatic"
    corpus = Task(rows, []).write(out / name)[1]
    experiment, sheet = out / name / "experiment", out / name / "audit.jsonl"
    keys = [word for key in f"{_MODELS[name]} {_PROBE}".split() for word in ("--set", key)]
    for words in (
        ["train", "--data", corpus, "--missing-span", "skip", *keys, "--out", experiment],
        ["audit", experiment, "--out", sheet, "--force"],
    ):
        command = [sys.executable, "-m", "idiomsearch", *words, "--executor", "inline"]
        subprocess.run(command, check=True)
    ranked = [json.loads(line) for line in sheet.read_text(encoding="utf-8").splitlines()]
    first = ranked[: round(SHARE * len(ranked))]
    return sum(int(row["id"]) - 1 in flipped for row in first), len(first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("corpora", nargs="*", default=list(_MODELS))
    options = parser.parse_args()
    for name in options.corpora:
        found, rows = precision(options.data, options.out, name)
        print(f"{name}: {found} of the first {rows} rows are flipped ({found / rows:.0%})")


if __name__ == "__main__":
    main()
