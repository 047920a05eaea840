"""Findings about fairness."""
