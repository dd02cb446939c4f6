"""The live services under load, as real processes between real Mosquitto and InfluxDB."""

import sys
from pathlib import Path

# The tests' helpers start the servers.
sys.path.append(str(Path(__file__).parents[2] / "tests"))
