"""The config, the command, and the steps that the workflow's rules run."""
