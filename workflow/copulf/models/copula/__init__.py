"""Marginals joined by a copula or a vine, and the search for the best of them."""
