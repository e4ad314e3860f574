"""The audit report: one printable HTML file of some content, and of the evidence for it.

A folder and a release each fill in the records of `evidence.py`, and `rendering.py` draws them.
"""
