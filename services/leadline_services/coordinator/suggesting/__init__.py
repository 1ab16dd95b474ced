"""Getting new trials and offers from the other services, outside any transaction."""
