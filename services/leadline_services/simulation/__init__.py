"""Runs simulators."""
