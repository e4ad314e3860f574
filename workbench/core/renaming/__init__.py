"""Renames, worked out from a project's files. Each gives a plan, and writes nothing."""
