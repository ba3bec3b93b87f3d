"""A module per format that is not today's nvbench JSON. Each turns its files into the one model.

What a format does not record stays absent. docs/formats.md says what each reader keeps.
"""
