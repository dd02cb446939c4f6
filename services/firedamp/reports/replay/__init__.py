"""The page that `firedamp replay --report` writes."""
