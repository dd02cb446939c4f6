"""Generates Grafana's dashboards and alert rules: `python -m deploy.grafana.generator`."""
