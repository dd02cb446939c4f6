"""The work behind the commands: logins, `doctor`, importing, discovery and the demo."""
