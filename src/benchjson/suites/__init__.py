"""Where benchmarks come from. Each kind of suite follows `protocol.Suite`.

Workers import this layer, so it needs only the standard library.
"""
