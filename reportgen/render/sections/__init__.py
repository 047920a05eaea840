"""One module for each section, whose `build(report)` returns what its template shows, or None."""
