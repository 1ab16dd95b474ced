"""Where Leadline looks unless it is told otherwise."""

PORT = 7410
FOLDER = ".leadline"
# The environment variables that commands read.
SERVER_VARIABLE = "LEADLINE_SERVER"
FOLDER_VARIABLE = "LEADLINE_DATA"
