"""The gate, and what passes it: versions, releases and their way through the environments."""
