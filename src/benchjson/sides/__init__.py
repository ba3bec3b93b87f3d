"""A side is one version of the user's code, as an environment that processes are started in."""
