"""The name of each service's file, within its folder."""

INGEST_FILE = "ingest.db"
STREAM_FILE = "stream.db"
