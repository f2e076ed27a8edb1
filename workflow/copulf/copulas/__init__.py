"""Bivariate copula families, in log space."""
