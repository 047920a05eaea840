"""Findings about drift."""
