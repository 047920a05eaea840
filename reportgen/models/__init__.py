"""One loader for each model format, behind one `Model`."""
