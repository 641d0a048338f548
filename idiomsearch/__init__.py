"""Hyperparameter search and ensembling for idiom detection."""
