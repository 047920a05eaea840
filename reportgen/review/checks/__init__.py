"""The checks that turn results into findings, one module for each part of the report."""
