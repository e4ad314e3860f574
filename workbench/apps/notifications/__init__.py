"""Tells people and other programs what awaits them, by e-mail and by webhook."""
