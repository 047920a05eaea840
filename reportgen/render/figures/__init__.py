"""The drawing functions, one module for each section. They take tables, and no style options."""
