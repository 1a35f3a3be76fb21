"""Checked settings."""
