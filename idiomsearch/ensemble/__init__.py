"""Builds an ensemble from the stored predictions of trials. No model is loaded here.

`build` finds the `candidates` and fits all `combiners` on dev, and `estimate` picks one by
cross-validation. `store` applies the `rules` and saves it with its scores (`judge`) and `caveats`.
`transfer` moves an ensemble to members that were trained again.
"""
