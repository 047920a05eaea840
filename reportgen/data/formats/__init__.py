"""One reader for each format. Each fills in a `Table` with the columns that are wanted."""
