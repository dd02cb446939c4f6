"""Stream clustering."""
