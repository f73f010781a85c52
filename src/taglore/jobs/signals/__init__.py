"""The cheap signals that jobs blend with the published models."""
