"""Bundled site files and the first paper's table."""
