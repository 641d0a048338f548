"""All that a search needs Ray for.

`execution.py` opens a `session`, on a cluster or on a `private` local Ray, and measures its
`capacity`. The `tuner` then takes trials from the driver, and one of the `executors` trains them.
"""
