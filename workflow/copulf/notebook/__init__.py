"""A fit as a table and as a picture. `Fit` loads these by name, so that no fitting step depends on them."""
