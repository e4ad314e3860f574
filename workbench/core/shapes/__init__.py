"""Shapes, which declare a file format once for reading it and for its JSON Schema."""
