"""The engineer's view of a run, live or replayed: plots over time on the left, one instant on the right."""
