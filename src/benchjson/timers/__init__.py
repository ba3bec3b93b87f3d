"""What measures, inside a worker. Each timer follows `base.BaseTimer`, and yields named series.

This layer needs only the standard library, until a state asks for a GPU.
"""
