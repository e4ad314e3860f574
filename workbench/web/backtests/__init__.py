"""Datasets and back-tests: the What if panel's other half, a result, its rows, and the review's."""
