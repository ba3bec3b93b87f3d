"""A side is one version of the user's code: its checkout, its build, and the checks on it."""
