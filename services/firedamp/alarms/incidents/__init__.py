"""Leak alarms in, one record for each release of gas out."""
