"""Verify, mutation, generated cases and safety, each run apart from the worker."""
