"""Showing an experiment."""
