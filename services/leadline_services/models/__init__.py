"""The models. The surrogate service fits them, and both it and the candidate service evaluate them.

Shapes: n observations, m points asked about, d parameters, b variants that are fitted side by side.
Every tensor is float64.
"""
