"""The program that puts a user's Python agent under test. It runs in the agent's own environment.

So it needs only the standard library of Python 3.10, and imports nothing else of Casewright's.
"""
