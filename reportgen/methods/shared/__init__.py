"""Measures that more than one method needs."""
