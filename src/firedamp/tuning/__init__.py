"""The search for parameters: Optuna samplers around an engine that skips lost causes."""
