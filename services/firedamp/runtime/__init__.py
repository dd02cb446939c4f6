"""What every service needs in order to run: its folder, its lock, its threads and its health."""
