"""Measuring two versions interleaved: their trees, their isolation, and their turns."""
