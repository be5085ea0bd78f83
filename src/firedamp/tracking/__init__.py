"""The one part of Firedamp that talks to MLflow."""
