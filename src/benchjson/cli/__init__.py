"""A module per command: parse, call, print. Only this layer exits.

Nothing heavy is imported before the arguments are parsed, so `--help` is instant.
"""
