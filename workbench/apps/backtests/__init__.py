"""Datasets, and back-tests of a change over one of them or over the live executions."""
