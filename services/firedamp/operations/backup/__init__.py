"""Backups that are taken while the services run, and their restoring."""
