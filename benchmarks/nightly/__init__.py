"""The nightly analysis: how well it separates gases, and what it costs."""
