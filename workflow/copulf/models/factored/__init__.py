"""What functions and lines share: each is a density of x, times a distribution of y at each x."""
