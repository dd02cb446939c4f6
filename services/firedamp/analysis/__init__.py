"""Batch clustering and its metrics: tables in, tables out."""
