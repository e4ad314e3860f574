"""Turns what users already have into ordinary project files."""
