"""Obtaining catalogues: pinned files, and queries to the archives."""
