"""Where and how much: metered releases, real and simulated."""
