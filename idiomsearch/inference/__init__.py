"""Predicts with an ensemble, from an experiment or from an export. Nothing here starts Ray.

A `spec` lists the ensemble and its models' files, and `export` copies those to a folder. `members`
runs the models that `memory` keeps, and `loaded_ensemble` combines their output for `predictor`
(Python), `files` (the predict command) and `submission`. `finding` does it for running text.
"""
