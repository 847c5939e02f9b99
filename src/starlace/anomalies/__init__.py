"""Anomaly detection by negative selection."""
