"""The live dashboard: `app` answers requests, `access` admits them, and `serve` runs it on Ray.

`closing` lets open pages see the end of a search.
"""
