"""Wi-Fi that can be joined while the file `wifi` exists, and does not rejoin by itself."""

import os

STA_IF = 0


class WLAN:
    def __init__(self, interface):
        self._joined = False

    def active(self, on):
        self._joined = False

    def connect(self, ssid, password):
        self._joined = True

    def isconnected(self):
        self._joined = self._joined and "wifi" in os.listdir()
        return self._joined
