"""A seeded site of gas sensors, with its ground truth. Start at `site.Site` or `demo.demo_site`."""
