"""The only code that reads or writes the tables of an archive."""
