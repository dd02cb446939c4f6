"""Keeps an alarm panel judging through crashes, lost state and the wait for the compiler."""
