"""Findings about surrogate."""
