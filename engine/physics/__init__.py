"""The wall, the tool path and the cut."""
