"""The coefficients of a linear model, and the bins and points of a scorecard."""
