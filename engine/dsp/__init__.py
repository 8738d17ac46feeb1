"""What can be read off the signal alone."""
