"""Measurements that 0.2.0 pickled name the module in here, and must go on loading."""
