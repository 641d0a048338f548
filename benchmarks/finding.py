"""`find` beside the lexicon alone on three corpora of running text, and the speed of matching.

python -m benchmarks.finding scores DATA MODEL OUT
python -m benchmarks.finding speed DATA
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.data import magpie
from idiomsearch.config.data import DataSettings
from idiomsearch.data.running_text import passages_of, read_expressions
from idiomsearch.data.spans.lexicon import Lexicon
from idiomsearch.evaluation.spans import score_spans
from idiomsearch.inference.spec import exposure_of, open_spec
from idiomsearch.storage import Location

_WIKTIONARY = "running-text/wiktionary-idioms.txt"
_KINDS = {
    "id10m-en-dev.tsv": [],
    "parseme-en-train.cupt": ["VID"],
    "streusle-test.conllulex": ["V.VID", "PP"],
}


def scores(data: Path, model: str, out: Path) -> None:
    """The lexicon alone is the same matches, each called idiomatic."""
    out.mkdir(parents=True, exist_ok=True)
    (own := out / "magpie.txt").write_text("\n".join(sorted({row[0] for row in magpie(data)})))
    exposure = exposure_of(open_spec(model, models=False))
    for name, kinds in _KINDS.items():
        gold, found, alone = data / "running-text" / name, out / "found.jsonl", out / "alone.jsonl"
        lists = "--lexicon", own, "--lexicon", data / _WIKTIONARY
        words = ["find", model, gold, *lists, "--language", "EN", "--out", found, "--force"]
        subprocess.run([sys.executable, "-m", "idiomsearch", *words], check=True)
        rows = map(json.loads, found.read_text(encoding="utf-8").splitlines())
        alone.write_text("\n".join(json.dumps(row | {"usage": "idiomatic"}) for row in rows))
        settings = DataSettings(language="EN", labels=dict.fromkeys(kinds, "idiomatic"))
        for system, file in (("lexicon alone", alone), ("find", found)):
            for row in score_spans(Location(file), Location(gold), settings, exposure)["spans"]:
                cells = (f"{v:.3f}" if isinstance(v, float) else v for v in row.values())
                print(name, system, *cells, sep=",")


def match(text: str, lexicon: str) -> None:
    """In a process of its own, for its peak memory. It reads, splits and matches."""
    entries = Lexicon(read_expressions(lexicon, DataSettings()), "EN")
    start, count = time.process_time(), 0
    for passage in passages_of(Location(text), DataSettings(language="EN")):
        entries.find(passage.text)
        count += 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([count, time.process_time() - start, peak]))


def speed(data: Path) -> None:
    """The text is MAGPIE's sentences, each of which has an idiom."""
    sentences, entries = (
        [row[1] for row in magpie(data)],
        (data / _WIKTIONARY).read_text().split("\n"),
    )
    entries = [*filter(None, entries), *sorted({row[0] for row in magpie(data)} - set(entries))][
        :5000
    ]
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for every_sentence, every_entry in ((1, 1), (10, 1), (1, 10)):
            files = Path(folder, "text.txt"), Path(folder, "lexicon.txt")
            files[0].write_text("\n\n".join(sentences[::every_sentence]), encoding="utf-8")
            files[1].write_text("\n".join(entries[::every_entry]), encoding="utf-8")
            command = [sys.executable, "-m", "benchmarks.finding", "match", *files]
            runs.append(json.loads(subprocess.check_output(command)))
    (count, seconds, peak), short_text, short_list = runs
    print(f"5,000 expressions: {count / seconds:,.0f} sentences a second")
    print(
        f"ten times the text: "
        f"{seconds / short_text[1]:.1f}x time, {peak / short_text[2]:.2f}x memory"
    )
    print(f"ten times the lexicon: {seconds / short_list[1]:.2f}x time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["scores", "speed", "match"])
    parser.add_argument("paths", nargs="+")
    options = parser.parse_args()
    first, *rest = options.paths
    if options.what == "scores":
        scores(Path(first), rest[0], Path(rest[1]))
    elif options.what == "speed":
        speed(Path(first))
    else:
        match(first, rest[0])


if __name__ == "__main__":
    main()
