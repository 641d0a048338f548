"""Corpora that tag tokens. `tokens` reads their sentences, and `marks` makes rows of those."""
