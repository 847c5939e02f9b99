"""Conditions on properties, compiled for a small register machine."""
