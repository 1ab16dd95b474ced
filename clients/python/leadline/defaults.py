"""Where Leadline looks unless it is told otherwise."""

PORT = 7410
FOLDER = ".leadline"
DATABASE = "leadline.db"  # within the folder
HOLDER = "holder.json"  # within the folder, while a process holds it
# The environment variables that commands read.
SERVER_VARIABLE = "LEADLINE_SERVER"
FOLDER_VARIABLE = "LEADLINE_DATA"
CONFIG_VARIABLE = "LEADLINE_CONFIG"
TOKEN_VARIABLE = "LEADLINE_TOKEN"
TOKEN_FILE_VARIABLE = "LEADLINE_TOKEN_FILE"
CA_VARIABLE = "LEADLINE_TLS_CA"
