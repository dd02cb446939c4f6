"""From MQTT messages to readings, in Firedamp's own format and in other vendors'."""
