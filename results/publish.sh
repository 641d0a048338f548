#!/usr/bin/env bash
# Copies what is published of experiments/NAME to results/NAME. No file has a sentence or a weight.
# It renews the report's tables and figures that are there, and adds any that are named after NAME.
set -euo pipefail
name=${1:?Give the name of a folder in experiments/}
out=$(dirname "$0")/$name
report=$(mktemp -d)
trap 'rm -r "$report"' EXIT

idiomsearch report "experiments/$name" --out "$report" --no-text
mkdir -p "$out"
cp "experiments/$name/summary.json" "$report"/{reproducibility.md,tables/trials.csv} "$out"
shift
for file in "$@" "$out"/*; do
  for kind in tables figures; do
    made=$report/$kind/$(basename "$file")
    if [[ -f $made ]]; then cp "$made" "$out"; fi
  done
done
