"""The concentration job: sensor logs on a time grid, and forecasts from their past."""
