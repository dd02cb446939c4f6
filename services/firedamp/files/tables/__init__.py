"""Tables as people save them: finding the header, and reading cells as numbers and times."""
