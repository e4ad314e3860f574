"""YAML 1.2: read with the line of each node, written, and edited in place.

An edit splices text at the positions of its nodes and never dumps the file again. Each result is
read back and compared with the intended data before it is accepted.
"""
