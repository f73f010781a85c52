"""The explorer and the HTTP API, a thin layer over `Lore`."""
