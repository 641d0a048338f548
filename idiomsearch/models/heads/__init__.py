"""A module for each head, built on `base`. `config/heads.py` lists them with their needs."""
