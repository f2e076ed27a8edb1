"""The flexible model, which assumes no form for the bands."""
