"""The service that runs the detector on live readings, and alone owns the state of alarms."""
