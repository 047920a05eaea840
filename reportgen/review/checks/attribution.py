"""Findings about attribution."""
