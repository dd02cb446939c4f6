"""Setting up and checking a deployment: its secrets, its devices' logins and its health."""
