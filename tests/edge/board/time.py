"""An ESP32's `time`, on the unix port: it counts from 2000, starts unset, and its ticks wrap.

It runs BOARD_SPEED times too fast, and has no function that could give a date as a float.
"""

import os

import utime

_SPEED = int(os.getenv("BOARD_SPEED"))
_PERIOD = 1 << 30
_started_ns = utime.time_ns()
calendar_ns = 0


def _uptime_ns():
    return (utime.time_ns() - _started_ns) * _SPEED


def gmtime(seconds):
    return utime.gmtime(seconds + 946_684_800)


def time_ns():
    return calendar_ns + _uptime_ns()


def ticks_ms():
    return (_uptime_ns() // 1_000_000 - 5000) % _PERIOD


def ticks_diff(later, earlier):
    return (later - earlier + _PERIOD // 2) % _PERIOD - _PERIOD // 2


def sleep_ms(milliseconds):
    if milliseconds >= _SPEED:
        utime.sleep_us(1000 * milliseconds // _SPEED)
