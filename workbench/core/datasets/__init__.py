"""Datasets: files of inputs, read in pieces, so that memory does not grow with the rows.

    dataset = open_dataset(file, "history.csv", [Vocabulary.of(project, "loan")])
    reader = RowReader(dataset.layout, project, "loan")
    for piece in dataset.pieces():
        for row in reader.read(piece): ...

A `Layout` and its `Piece`s owe nothing to a rule set's types, so they can be stored, or sent to
another process, and read later by any version of the rules.
"""
