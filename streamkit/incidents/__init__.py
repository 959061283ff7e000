"""Alerts, grouped into incidents that open and close."""
