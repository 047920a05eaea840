"""Findings about importance."""
