"""Site files, and data files as typed tables."""
