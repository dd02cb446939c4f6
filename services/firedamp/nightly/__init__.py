"""The nightly service: reads history, re-clusters it, and publishes what it finds."""
