#!/usr/bin/env bash
# Copies what is published of experiments/NAME to results/NAME. No file has a sentence or a weight.
set -euo pipefail
name=${1:?Give the name of a folder in experiments/}
out=$(dirname "$0")/$name
report=$(mktemp -d)
trap 'rm -r "$report"' EXIT

idiomsearch report "experiments/$name" --out "$report" --no-text
mkdir -p "$out"
cp "experiments/$name/summary.json" "$report"/{reproducibility.md,tables/trials.csv} "$out"
shift
for file in "$@"; do
  if [[ $file == *.png ]]; then cp "$report/figures/$file" "$out"; else cp "$report/tables/$file" "$out"; fi
done
