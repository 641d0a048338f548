"""The model that a trial trains: a `classifier` is an encoder with one of the `heads`.

`backbone` loads a pretrained model, `tokens` and `inputs` turn examples into batches, and `encoder`
runs them with transformers' own code. `packed` is the faster encoder, which `fast_path` checks.
"""
