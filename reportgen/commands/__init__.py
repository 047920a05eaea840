"""One module for each thing that a user does: run, init, validate, compare, replay, schedule and demo."""
