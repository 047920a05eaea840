"""Findings about effects."""
