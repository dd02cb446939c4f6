"""Sampling, batching, the spool, receipts and clock repair, for CPython and MicroPython alike.

This package keeps to what both have: no `typing`, `dataclasses` or `pathlib` at run time. Times
are integers of milliseconds throughout, since a board's 32-bit floats cannot hold a date.
"""
