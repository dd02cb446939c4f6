"""Stream clustering beside river and MOA, and the 2019 comparison of the five algorithms."""
