"""From the detector's conditions to alarms: their life cycle, commands, upkeep and wording.

Nothing here reads a clock, a file or a socket.
"""
