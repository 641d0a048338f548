"""Predictions in, ensemble out."""
