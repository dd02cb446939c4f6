"""The HTML pages that stand alone, with their data and scripts inside."""
