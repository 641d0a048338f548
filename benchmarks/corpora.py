"""The public corpora as tasks: a file to search on, and a test file that no search chooses on.

    python -m benchmarks.corpora DATA OUT

DATA holds `semeval2022`, `magpie/magpie.tsv` and `dodiom/dataset_it.csv`.
"""

import argparse
import csv
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]
_COLUMNS = ("split", "language", "mwe", "previous", "target", "next", "label")


@dataclass(frozen=True)
class Task:
    rows: list[Row]
    test: list[Row]
    flags: tuple[str, ...] = ("--missing-span", "skip")

    def write(self, folder: Path) -> list[str]:
        """Write the two files, and return the arguments that give them to `search`."""
        folder.mkdir(parents=True, exist_ok=True)
        has_dev = any(row.get("split") == "dev" for row in self.rows)
        _write(folder / "corpus.csv", self.rows, _COLUMNS if has_dev else _COLUMNS[1:])
        _write(folder / "test.csv", self.test, _COLUMNS[1:])
        files = "--data", folder / "corpus.csv", "--test", folder / "test.csv"
        return [*map(str, files), *self.flags]


def zero_shot(data: Path) -> Task:
    """The task's training file. Its dev set, of 50 other expressions, is the test."""
    return Task(_semeval(data, "train_zero_shot.csv"), _semeval(data, "dev.csv"))


def one_shot(data: Path) -> Task:
    """The same, with one or two training rows of each of the test's expressions."""
    rows = _semeval(data, "train_zero_shot.csv") + _semeval(data, "train_one_shot.csv")
    return Task(rows, _semeval(data, "dev.csv"), ("--set", "setting=one_shot"))


def dodiom(data: Path) -> Task:
    """Sentences dealt 70:10:20 into train, dev and test. Three idioms are only in the test."""
    rows = [
        {"language": "IT", "mwe": row["idiom"].lower(), "target": row["submission"]}
        | {"label": "idiomatic" if row["category"] == "idiom" else "literal"}
        for row in _read(data / "dodiom/dataset_it.csv")
    ]
    unseen = sorted({row["mwe"] for row in rows}, key=_chance)[:3]
    for row in rows:
        chance = 1 if row["mwe"] in unseen else _chance(row["target"].lower().strip(" .!"))
        row["split"] = "train" if chance < 0.7 else "dev" if chance < 0.8 else "test"
    return _divided(rows)


def whole_magpie(data: Path) -> Task:
    """The test has 40% of the sentences of an eighth of the idioms. The others have no splits."""
    return _magpie(data, 7 / 8)


def magpie(data: Path) -> Task:
    """The same test, and a fifth of the idioms to search on."""
    return _magpie(data, 1 / 5)


def small_magpie(data: Path) -> Task:
    """The same test, and a tenth of the idioms: about as many rows as the shared task has."""
    return _magpie(data, 1 / 10)


TASKS = {
    task.__name__: task
    for task in (zero_shot, one_shot, dodiom, small_magpie, magpie, whole_magpie)
}


def _magpie(data: Path, share: float) -> Task:
    rows = [
        {"language": "EN", "mwe": row["idiom"], "target": row["sentence"]}
        | {"label": "literal" if row["usage"] == "literal" else "idiomatic"}
        | {"split": "test" if chance >= 7 / 8 else "train"}
        for row in _read(data / "magpie/magpie.tsv", delimiter="\t", quoting=csv.QUOTE_NONE)
        if (chance := _chance(row["idiom"])) < share
        or (chance >= 7 / 8 and _chance(row["sentence"]) < 0.4)
    ]
    return _divided(rows)


def _divided(rows: list[Row]) -> Task:
    """A sentence that is in the test is nowhere else."""
    test = [row for row in rows if row["split"] == "test"]
    tested = {row["target"] for row in test}
    return Task([row for row in rows if row["target"] not in tested], test)


def _semeval(data: Path, name: str) -> list[Row]:
    folder = data / "semeval2022/Data"
    gold = {row["ID"]: row["Label"] for row in _read(folder / "dev_gold.csv")}
    return [
        {column: row[column.upper() if column == "mwe" else column.title()] for column in texts}
        | {"label": "idiomatic" if (row.get("Label") or gold[row["ID"]]) == "0" else "literal"}
        for texts in [_COLUMNS[1:-1]]
        for row in _read(folder / name)
    ]


def _chance(text: str) -> float:
    """A number from 0 to 1 that depends on the text alone."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big") / 2**32


def _read(path: Path, **dialect: object) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def _write(path: Path, rows: Iterable[Row], columns: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(columns), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    for name, make in TASKS.items():
        task = make(options.data)
        print(f"{name}: {len(task.rows):,} rows, and {len(task.test):,} to test on")
        print("   ", *task.write(options.out / name))


if __name__ == "__main__":
    main()
