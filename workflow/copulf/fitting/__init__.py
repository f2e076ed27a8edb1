"""The one likelihood, its maximum, and the choice among models."""
