"""The live services under load, as real processes between real Mosquitto and InfluxDB."""
