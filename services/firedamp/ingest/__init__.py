"""The service that takes readings from the broker to the store, and loses none."""
