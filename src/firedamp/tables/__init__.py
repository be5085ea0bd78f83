"""The emission job: a table with one row for each face or period."""
