"""Running a search on Ray."""
