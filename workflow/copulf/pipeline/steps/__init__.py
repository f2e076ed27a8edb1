"""One thin module per rule: read, call the library, write."""
