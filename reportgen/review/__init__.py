"""From results to findings and verdicts. Pure functions of a `Report`."""
