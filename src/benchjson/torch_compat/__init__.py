"""What takes the place of torch.utils.benchmark: `Timer`, `Measurement`, `Compare` and `save`."""
