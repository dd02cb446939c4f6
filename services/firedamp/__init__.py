"""Firedamp watches a network of gas sensors for leaks, drift and faults."""
