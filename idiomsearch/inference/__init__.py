"""Exporting, predicting and submitting."""
