"""The model that a trial trains: a `classifier` is one of the `encoders` with one of the `heads`.

`backbone` loads a pretrained model, and `tokens` and `inputs` turn examples into batches.
"""
