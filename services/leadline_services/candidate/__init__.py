"""Proposes settings to try."""
