"""Reports: one self-contained HTML page for each run, and its summary in words."""
