"""All that is said about stored predictions.

`sets` are named rows with a role. `systems` give probabilities for them, and each has its
`exposure`. Files of predictions and of labels are `joined` to sets. `scoring` gives a score or a
difference, always with its caveats, and takes intervals and p-values from `resampling`.
"""
