"""Encoders, heads and input encoding."""
