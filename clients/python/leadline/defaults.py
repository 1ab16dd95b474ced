"""Where Leadline looks unless it is told otherwise."""

PORT = 7410
FOLDER = ".leadline"
DATABASE = "leadline.db"  # within the folder
# The environment variables that commands read.
SERVER_VARIABLE = "LEADLINE_SERVER"
FOLDER_VARIABLE = "LEADLINE_DATA"
