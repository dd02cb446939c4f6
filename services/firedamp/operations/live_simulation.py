"""Plays a simulated site to a broker in real time."""

import math
import threading

from firedamp.bus.address import Broker
from firedamp.bus.sender import WINDOW, Sender
from firedamp.domain.time import now_ms
from firedamp.simulator.outdoors import OutdoorSite
from firedamp.simulator.site import Site

_AHEAD_MS = 20_000
"""The simulator has a fixed cost for each device, so it is asked for many readings at once."""
_RECEIPT_S = 5


def play(
    site: Site | OutdoorSite, broker: Broker, stop: threading.Event, duration_s: float | None
) -> None:
    """Send the site's past at once, and then each reading when its time comes."""
    sent_until = now_ms()
    end_ms = sent_until + duration_s * 1000 if duration_s else math.inf
    window = max(WINDOW, math.ceil(len(site.devices) / site.interval_s * _RECEIPT_S))
    with Sender(broker, [site.name], window=window) as sender:
        past = site.readings(site.start_ms, sent_until)
        # Sending whole devices at a time is far quicker, but gas can be traced only if its wind
        # arrives with it.
        for history in [past] if isinstance(site, OutdoorSite) else past.by_device():
            sender.send(history)
        while not stop.is_set() and now_ms() < end_ms:
            ahead = site.readings(sent_until, sent_until + _AHEAD_MS)
            sent_until += _AHEAD_MS
            while not stop.is_set() and (now := now_ms()) < end_ms:
                due = int(ahead.times.searchsorted(now, "right"))
                sender.send(ahead[:due])
                ahead = ahead[due:]
                if now >= sent_until:
                    break
                sender.wait(0.05)
        if not stop.is_set():
            sender.finish()
