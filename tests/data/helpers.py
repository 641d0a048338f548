import csv
import io
from pathlib import Path

from idiomsearch.data.corpora import load_corpora

INPUTS = Path(__file__).parent / "inputs"
"""Small files shaped like published corpora. They are model-written and model-labelled."""

HEADER = ["id", "language", "mwe", "target", "label"]
ROWS = [
    ["007", "EN", "cold feet", 'He said "no", with cold feet.', "idiomatic"],
    ["2", "PT", "pão duro", "Sobrou um pão duro; só isso.", "literal"],
    ["3", "EN", "NA", "NA", "literal"],
    ["4", "EN", "red tape", "So much\nred tape", "idiomatic"],
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def write(path, content):
    """Bytes, text, or rows to write as CSV."""
    if isinstance(content, list):
        content = as_csv(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def corpus(expressions=20, rows_each=6, first=0):
    """A header, and rows of both labels for each expression."""
    return [["mwe", "sentence", "label"]] + [
        [f"term{e} x", f"Use {r} of term{e} x here.", ("idiomatic", "literal")[r % 2]]
        for e in range(first, first + expressions)
        for r in range(rows_each)
    ]


def pieces(sentence, spans):
    return [sentence[start:end] for start, end in spans]


def load_data(path, settings):
    return load_corpora(settings.model_copy(update={"path": str(path)}))
