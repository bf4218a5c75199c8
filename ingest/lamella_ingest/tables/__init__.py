"""Tables and attribute sheets, from files as people save them and from arrays and data frames."""
