"""The champion in use: its forecasts, the alerts and record that they leave, and its status."""
