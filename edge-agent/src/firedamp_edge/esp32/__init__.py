"""The agent on MicroPython, for an ESP32."""
