"""Fits models and predicts with them."""
