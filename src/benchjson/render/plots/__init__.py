"""Pictures. These modules import matplotlib, so call `deps.require` before importing them."""
