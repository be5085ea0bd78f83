"""Starting, finding and guarding the Prefect and MLflow servers."""
