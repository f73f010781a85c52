"""Reading, writing and locking model files and checkpoints."""
