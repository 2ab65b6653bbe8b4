"""One module for each family of formats, with its reader beside its writer."""
