"""A fit as a table and as a picture."""
