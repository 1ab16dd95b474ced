"""CSV files, as people save them from spreadsheets."""
