"""The training runtime: the sweep loop, executors, checkpoints, progress and memory checks."""
