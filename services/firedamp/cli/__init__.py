"""The `firedamp` command."""
