"""The form for what a case supplies: inputs, mocks and the clock."""
