"""Copy the English rows of the task's zero-shot training and dev files to a new folder.

python results/backbones/english.py semeval2022 english
"""

import sys
from pathlib import Path

import pandas as pd

task, out = (Path(folder) / "Data" for folder in sys.argv[1:])
out.mkdir(parents=True)
for name in ("train_zero_shot.csv", "dev.csv", "dev_gold.csv"):
    rows = pd.read_csv(task / name, dtype=str, keep_default_na=False)
    rows[rows.Language == "EN"].to_csv(out / name, index=False)
