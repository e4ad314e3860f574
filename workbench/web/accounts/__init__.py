"""Signing in, joining, and one's own password and keys."""
