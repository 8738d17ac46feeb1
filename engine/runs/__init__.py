"""Run folders, exports and reports."""
