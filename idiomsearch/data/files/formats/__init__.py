"""A module for each format of table. Each gives numbered records of text."""
