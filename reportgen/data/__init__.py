"""Reading tables, and typing their columns as the model expects them."""
