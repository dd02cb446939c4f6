"""Each service's own files, and the migrations that keep them readable.

`operations/stored_formats.py` lists these, and the versions of everything else that is stored.
"""
