"""Tree ensembles, read into one form and walked by compiled code."""
