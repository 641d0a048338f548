"""`groups` deals whole expressions into parts, and `arrangement` makes splits and folds of them.

`checks` and `lookalikes` report what would make the scores too high.
"""
