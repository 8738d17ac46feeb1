"""The window. It shows what the engine found and computes nothing itself."""
