"""Findings about changes."""
