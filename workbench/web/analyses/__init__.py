"""The Verify and Safety tabs."""
