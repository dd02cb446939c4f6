"""What every other package speaks of: readings, channels, the inventory, time and errors."""
