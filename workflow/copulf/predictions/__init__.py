"""What a model says about galaxies and surveys."""
