"""Running a search.

`run.py` leads a search from its space to its ensemble, after the `checks`. The
`driver` asks the `planner` for the next trial, which asks Optuna for `proposals`, and records what
comes of it. `ray/` runs the trials: nothing else here imports Ray.
"""
