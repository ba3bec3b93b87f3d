"""`--cluster`: Dask runs the tasks and runs a lost one again. A task is a batch of whole states.

So one machine takes all of a state's samples, and unlike hardware cannot be pooled.
"""
