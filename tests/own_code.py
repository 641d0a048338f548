"""The examples of docs/own-method.md, as files."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "own-method.md"


def write_examples(folder):
    """Returns the file of the head, and that of the feature, the loss and the metric."""
    files = folder / "attentive.py", folder / "others.py"
    for file, code in zip(
        files, re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S), strict=True
    ):
        file.write_text(code)
    return files
