"""bench-ab: two sides measured interleaved, in pairs of fresh processes, until they are judged."""
