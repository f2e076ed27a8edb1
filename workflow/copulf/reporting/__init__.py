"""Tables and the summary page, made from saved results."""
