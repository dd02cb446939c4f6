"""The nightly analysis on files, as `firedamp cluster` runs it."""
