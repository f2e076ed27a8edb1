"""The config of an analysis: defaults, validation and paths."""
