"""All that a search needs Ray for.

The `executor` opens a `session`, on a cluster or on a `private` local Ray, checks its `workers` and
measures its `capacity`. The `tuner` then has a `trainable` train each job, and the results go
to the trial loop and to any `tracking`.
"""
