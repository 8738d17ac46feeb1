"""From windows of signal to a belief about the wall, and from that to advice."""
