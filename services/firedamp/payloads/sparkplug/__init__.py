"""Sparkplug B: follows each edge node, and rewrites what it sends as Firedamp's own messages."""
