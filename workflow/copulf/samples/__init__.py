"""From catalogues to the standard sample table."""
