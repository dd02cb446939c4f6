"""Estimates where a gas comes from and how much there is, from readings and the wind."""
