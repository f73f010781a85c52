"""Making accepted changes to tags in the user's own files, and leaving every other byte alone."""
