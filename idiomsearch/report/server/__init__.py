"""The live dashboard: `app` answers requests, `access` admits them, and `serve` runs it on Ray."""
