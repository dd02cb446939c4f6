"""The period report: what leaked, how it was answered, and how well the sensors were watching."""
