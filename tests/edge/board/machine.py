"""A converter that reads 1 V, a UART that numbers the readings, and a watchdog that tells."""

import sys

Pin = int


class ADC:
    ATTN_11DB = 3

    def __init__(self, pin, atten):
        pass

    def read_uv(self):
        UART.conversions += 1
        return 1_000_000


class UART:
    conversions = 0

    def __init__(self, number, baudrate, rx, tx, timeout, rxbuf):
        pass

    def any(self):
        return 32

    def read(self, count):
        return f"\nN={UART.conversions // 32}\n".encode()


class WDT:
    def __init__(self, timeout):
        self._meals = 0

    def feed(self):
        self._meals += 1
        if self._meals == 2:
            print("watchdog fed")


def reset():
    print("reset")
    sys.exit(1)
