"""A back-test: each row of a dataset executed under two versions of a rule set, and compared.

`ask` settles a `Question`. `Backtest.fold` turns one piece of rows into `Figures`, which `merge`
adds up in any order, and `Notes`, which lead from a figure back to its rows.
"""
