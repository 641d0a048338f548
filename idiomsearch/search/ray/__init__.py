"""All that a search needs Ray for.

`execution.py` opens a `session`, on a cluster or on a `private` local Ray, checks its `workers` and
measures its `capacity`. The `tuner` then takes trials from the driver, one of the `executors`
trains them, and their `results` go to the driver and to any `tracking`.
"""
