"""Results as files, tables and dataframes."""
