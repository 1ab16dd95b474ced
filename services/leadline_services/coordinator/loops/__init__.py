"""Closed loops, and the simulations that they run."""
