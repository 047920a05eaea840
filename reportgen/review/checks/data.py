"""Findings about data."""
