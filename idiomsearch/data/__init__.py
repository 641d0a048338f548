"""From files to examples.

`files` turns bytes into rows, and `spans` finds each row's expression. `builder` makes an example
of a row, and `corpus` does so for every file under a path. `splits` deals the examples into train,
dev and folds. `corpora` runs all of that for a search, whose data `arguments` names.
`batches` streams a file to predict.
`findings` and `conversion` are `data check` and `data convert`.
"""
