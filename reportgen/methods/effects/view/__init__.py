"""The panels and surfaces in which the effects are shown."""
