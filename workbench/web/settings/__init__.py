"""The Settings page of a project, for its owners: a module for each section."""
