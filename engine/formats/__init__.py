"""One reader per file format, all returning one recording type."""
