"""CSV files and workbooks: their rows, what their cells mean, and edits to them."""
