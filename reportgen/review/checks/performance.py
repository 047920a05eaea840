"""Findings about performance."""
