"""Recordings, tables and exports: the files that people give to Firedamp and take from it."""
