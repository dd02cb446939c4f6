"""Runs `firedamp` with a wall clock that SIGUSR1 sets back by an hour."""

import signal
import time

from firedamp.cli.app import main

if __name__ == "__main__":
    true_ns, offsets_ns = time.time_ns, []
    signal.signal(signal.SIGUSR1, lambda *_: offsets_ns.append(-3600 * 10**9))
    time.time_ns = lambda: true_ns() + sum(offsets_ns)
    time.time = lambda: time.time_ns() / 1e9
    main()
