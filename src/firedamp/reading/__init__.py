"""Files as mines save them, read into typed tables."""
