"""Report values in, text or pictures out. Nothing here computes a statistic."""
