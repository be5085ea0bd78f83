"""From a table of examples to a fitted predictor. Tables and series share all of it."""
