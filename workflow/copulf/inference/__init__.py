"""The likelihood, its fits and their uncertainties."""
