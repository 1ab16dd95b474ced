"""Where Leadline looks unless it is told otherwise."""

PORT = 7410
FOLDER = ".leadline"
