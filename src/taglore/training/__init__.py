"""The sweep loop, and the sharded samplers that it drives."""
