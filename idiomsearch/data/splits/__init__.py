"""`groups` deals whole expressions into parts, and `arrangement` makes splits and folds of them.

`checks` and `lookalikes` report what would flatter the scores.
"""
