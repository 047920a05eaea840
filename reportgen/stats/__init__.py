"""Intervals, scores, bands and grids that several methods use."""
