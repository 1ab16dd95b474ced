"""The Fortran solver against published and exact values, and against OpenFOAM."""
