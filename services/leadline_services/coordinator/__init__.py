"""Owns campaigns and trials, and drives closed loops. It does no modelling and imports no torch."""
