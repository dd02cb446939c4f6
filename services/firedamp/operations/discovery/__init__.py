"""`firedamp discover`: works out how to read the devices that are on a broker."""
