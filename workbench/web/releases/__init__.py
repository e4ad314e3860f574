"""The Releases pages, and reviews."""
