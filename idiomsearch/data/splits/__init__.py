"""`groups` deals whole expressions into parts, `arrangement` makes splits and folds of them, and
`roles` names the sets. `checks` reports what is wrong with them.
"""
