"""A back-test's figures as HTML, for the server's pages and for files that stand alone.

`drawing.py` is the way in. It has a template engine of its own, so it needs no server's settings.
"""
