"""The explorer and the HTTP API, a thin front over `Lore`."""
