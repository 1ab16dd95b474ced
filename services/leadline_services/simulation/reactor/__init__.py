"""Pulsed flow in a coiled tube. Lengths are in tube radii a and times in a^2/nu, unless a unit is given."""
