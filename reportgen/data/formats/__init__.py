"""One reader for each format. Each fills in a `RawTable` with the columns that are wanted."""
