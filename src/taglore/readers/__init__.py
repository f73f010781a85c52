"""Reading files, folders and data frames into a `Folksonomy`, with one module for each format."""
