"""One band's own luminosity or mass function."""
