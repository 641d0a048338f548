"""The experiment folder and its schemas."""
