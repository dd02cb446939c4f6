"""The page that each nightly run writes."""
