"""Device payloads and recorded files, turned into readings."""
