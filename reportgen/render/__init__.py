"""From stored results to figures, HTML and PDF. Nothing here loads a model."""
