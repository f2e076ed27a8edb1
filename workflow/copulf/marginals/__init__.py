"""Luminosity and mass functions of one band, parametric and not."""
