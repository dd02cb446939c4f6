"""Readings in, alarm events out. Nothing here reads a clock, a file or a socket."""
