"""Other vendors' payloads, read as the `[[sources]]` settings say."""
