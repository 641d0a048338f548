"""`groups` deals whole expressions into parts, and `arrangement` makes splits and folds of them."""
