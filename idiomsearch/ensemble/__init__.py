"""Builds an ensemble from the stored predictions of trials. No model is loaded here.

`build` finds the `candidates` and fits all `combiners`, and `estimate` picks one by
cross-validation. `judging` applies the `rules`, scores the result and stores it.
`transfer` moves an ensemble to members that were trained again.
"""
