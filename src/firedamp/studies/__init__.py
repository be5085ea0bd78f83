"""Comparing recipes and samplers, and reproducing the first paper."""
