"""From readings to conditions, such as gas or a frozen value. Time is passed in."""
