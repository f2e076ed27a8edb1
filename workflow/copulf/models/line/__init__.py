"""A scaling relation: one band as a line in another."""
