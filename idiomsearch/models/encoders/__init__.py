"""A trial's own copy of a backbone.

`encoder` runs any architecture with transformers' own code. `packed` is the faster one for the
BERT families, which `fast_path` checks.
"""
