"""The workbench's frame, and the ways in it to try something."""
