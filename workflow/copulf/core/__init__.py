"""What every other part speaks in: regions, parameters, errors, cosmology, files and settings."""
