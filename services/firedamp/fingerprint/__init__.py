"""One exposure to a gas: its features, its pattern, and the signature that it resembles."""
