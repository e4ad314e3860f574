"""The rest of FEEL's functions. Few rule sets call them, so they load at the first call."""
