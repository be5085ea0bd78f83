"""Prefect tasks: thin, typed, one step of the pipeline each."""
