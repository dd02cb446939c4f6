"""From the history of devices to baselines, exposures, gases and groups of sensors."""
