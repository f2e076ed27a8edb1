"""Catalogues: archives, file readers, footprints and the cross-match."""
