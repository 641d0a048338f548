"""Running a search. Begin reading at `run`.

`auto/` may write the space, and `budget/` fits it to the time. `checks` runs those of `preflight/`
before any trial, and `proposals/` decides which trial comes next.
`execution` trains those trials with the parts in `runtime/`, and with `ray/` unless they run
inline. `retraining` goes the same way for `refit` and `retrain`.
"""
