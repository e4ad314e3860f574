"""The loopback address at which a user's agent finds its model, so that we see its traffic."""
