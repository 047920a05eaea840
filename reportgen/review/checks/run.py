"""Findings about run."""
