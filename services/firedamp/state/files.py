"""The name of each service's file, within its folder."""

CONSOLE_FILE = "console.db"
INGEST_FILE = "ingest.db"
STREAM_FILE = "stream.db"
