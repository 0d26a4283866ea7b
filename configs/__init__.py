"""One YAML file per chip family."""
