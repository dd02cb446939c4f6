"""Where a gas comes from, and how much: readings and wind in, emissions out."""
