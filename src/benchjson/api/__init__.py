"""The public functions, one for each command. They join the other layers, and do no more."""
