"""Gathers leak alarms into one record for each release of gas."""
