"""Measure the locator against the corpora's own marks, and the cost of `data check` on MAGPIE.

    python benchmarks/data.py locator DATA
    python benchmarks/data.py check DATA

DATA holds magpie/magpie.tsv and dodiom/dataset_it.csv.
"""

import argparse
import ast
import csv
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from idiomsearch.data.spans.locator import locate


def magpie(data):
    """Each row's expression, sentence and marked words, as character ranges."""
    with (data / "magpie/magpie.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            tokens = re.finditer(r"\S+", row["sentence"])
            marks = zip(tokens, row["annotation"].split(), strict=True)
            yield row["idiom"], row["sentence"], [t.span() for t, mark in marks if mark == "1"]


def dodiom(data):
    with (data / "dodiom/dataset_it.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            sentence, tokens, end = row["submission"], [], 0
            for word in ast.literal_eval(row["words"]):
                start = sentence.find(word, end)  # the tokeniser rewrote a few quotes
                end = start + len(word) if start >= 0 else end
                tokens.append((start, end) if start >= 0 else (end, end))
            yield (
                row["idiom"],
                sentence,
                [tokens[i] for i in ast.literal_eval(row["idiom_indices"])],
            )


def substring(mwe, sentence, language):
    match = re.search(re.escape(mwe), sentence, re.IGNORECASE)
    return [match.span()] if match else []


def overlaps(word, ranges):
    return any(start < word[1] and word[0] < end for start, end in ranges)


def measure(name, rows, find, language):
    """A row is covered "in place" if every marked token overlaps the span, and "as words" if the
    span may also hold a marked word at another place (Dodiom often marks an earlier article).

    Extra words are counted in found rows: all unmarked words of the span, and those of them that
    the expression doesn't have.
    """
    found = covered = as_words = unmarked = foreign = 0
    for mwe, sentence, marked in rows:
        if spans := find(mwe, sentence, language):
            found += 1
            covered += all(overlaps(word, spans) for word in marked)
            inside = re.findall(r"\w+", " ".join(sentence[a:b] for a, b in spans).lower())
            as_words += all(
                overlaps((a, b), spans) or sentence[a:b].lower() in inside for a, b in marked
            )
            extra = [
                word[0].lower()
                for word in re.finditer(r"\w+", sentence)
                if overlaps(word.span(), spans) and not overlaps(word.span(), marked)
            ]
            unmarked += len(extra)
            foreign += sum(word not in re.findall(r"\w+", mwe.lower()) for word in extra)
    print(
        f"{name:32} found {found / len(rows):6.1%}  covered in place {covered / len(rows):6.1%}, "
        f"as words {as_words / len(rows):6.1%}  "
        f"unmarked words a row {unmarked / found:.2f}, not the expression's {foreign / found:.3f}"
    )


def locator(data):
    for name, rows, language in (("Dodiom", dodiom, "IT"), ("MAGPIE", magpie, "EN")):
        rows = list(rows(data))
        measure(f"{name}, substring", rows, substring, language)
        measure(f"{name}, locator", rows, locate, language)
        if language != "EN":
            measure(f"{name}, locator, no language", rows, locate, "")
        # Each sentence with another expression, which it almost never holds.
        others = [(rows[i - len(rows) // 2][0], row) for i, row in enumerate(rows)]
        others = [(mwe, row[1]) for mwe, row in others if mwe.lower() != row[0].lower()]
        wrong = sum(bool(locate(mwe, sentence, language)) for mwe, sentence in others)
        print(f"{name + ', another expression':32} found {wrong / len(others):6.2%}")


def check(data):
    """Time and peak memory on the whole file, and as ratios to a tenth of it."""
    whole = data / "magpie/magpie.tsv"
    lines = whole.read_bytes().splitlines(keepends=True)
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        tenth = Path(folder) / "tenth.tsv"
        tenth.write_bytes(b"".join(lines[: len(lines) // 10]))
        for file in (tenth, whole):
            start = time.perf_counter()
            command = [sys.executable, "-m", "idiomsearch", "data", "check", str(file)]
            subprocess.run(command, check=True, capture_output=True)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            costs.append(
                (time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
            )
            print(f"{file.name:12} {costs[-1][0]:5.1f} s  {costs[-1][1]:4.0f} MB")
    seconds, memory = (costs[1][i] / costs[0][i] for i in (0, 1))
    print(f"ten times the rows: {seconds:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["locator", "check"])
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    {"locator": locator, "check": check}[arguments.what](arguments.data)
