"""Turns the parameters of a shape family into a checked, normalised outline."""
