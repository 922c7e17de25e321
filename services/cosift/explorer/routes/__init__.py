"""The explorer's HTTP interface. It serves its own page alone, and may change with it."""
