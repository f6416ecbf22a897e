"""`kglink serve`: linking over HTTP, in kglink's own JSON and in the protocols of other tools."""
