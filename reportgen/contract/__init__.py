"""What a method declares, and the values that it exchanges with the rest of the package."""
