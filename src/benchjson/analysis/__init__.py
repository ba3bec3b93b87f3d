"""Results in, plain report values out. Nothing here reads a result file or formats a table."""
