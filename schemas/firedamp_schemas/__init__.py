"""The messages and topics that devices, services and operators share."""
