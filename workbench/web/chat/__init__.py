"""The Runner of an assistant."""
