"""Notifications: which alarm events are worth a message, and getting each one delivered."""
