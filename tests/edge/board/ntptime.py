"""Sets the calendar to the date in the file `ntp`, as of the board's start. It asks no server."""

import time

host = None


def settime():
    with open("ntp") as file:
        time.calendar_ns = (int(file.read()) - 946_684_800_000) * 1_000_000
