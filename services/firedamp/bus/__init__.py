"""MQTT: the session that every service and command uses, and the embedded broker."""
