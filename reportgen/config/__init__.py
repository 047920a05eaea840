"""The config: its schema, and reading it from YAML or a dict."""
