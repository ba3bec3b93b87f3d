"""Numbers in, numbers out: intervals and verdicts. Imports no other layer."""
