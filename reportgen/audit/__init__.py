"""Opening a config's inputs, and running the methods on them."""
