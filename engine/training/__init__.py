"""Making and checking models."""
