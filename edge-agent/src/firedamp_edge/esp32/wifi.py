"""Wi-Fi that comes back by itself, and the time from NTP."""

import network

from firedamp_edge.core.log import Condition, describe
from firedamp_edge.core.options import Options
from firedamp_edge.esp32.clock import BoardTime

_JOIN_AGAIN_MS = 30_000
_NTP_RETRY_MS = 30_000
_NTP_REFRESH_MS = 3_600_000


class Wifi:
    def __init__(self, options: Options, time: BoardTime) -> None:
        self._ssid = options.text("ssid")
        if not self._ssid:
            raise options.error("ssid", "is empty")
        self._password = options.text("password", "")
        self.ntp_host = options.text("ntp_host", "")
        self._time = time
        self._station = network.WLAN(network.STA_IF)
        self._condition = Condition("Wi-Fi")
        self._ntp_condition = Condition("NTP")
        self._join_at_ms = 0
        self._ntp_at_ms = 0

    def is_online(self) -> bool:
        return bool(self._station.isconnected())

    def maintain(self) -> None:
        now_ms = self._time.uptime_ms()
        if self.is_online():
            self._condition.set(None)
            if self.ntp_host and now_ms >= self._ntp_at_ms:
                self._set_calendar(now_ms)
        elif now_ms >= self._join_at_ms:
            self._join_at_ms = now_ms + _JOIN_AGAIN_MS
            self._join()

    def _join(self) -> None:
        try:
            # Switching the radio off clears a driver that is stuck half-way through joining.
            self._station.active(False)
            self._station.active(True)
            self._station.connect(self._ssid, self._password)
            self._condition.set(f"joining {self._ssid}")
        except (OSError, RuntimeError) as error:
            self._condition.set(describe(error))

    def _set_calendar(self, now_ms: int) -> None:
        import ntptime

        ntptime.host = self.ntp_host
        try:
            ntptime.settime()
        except (OSError, ValueError, OverflowError) as error:
            self._ntp_condition.set(describe(error))
            self._ntp_at_ms = now_ms + _NTP_RETRY_MS
        else:
            self._ntp_condition.set(None)
            self._ntp_at_ms = now_ms + _NTP_REFRESH_MS
            self._time.calendar_was_set()
