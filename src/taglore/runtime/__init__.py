"""What runs any model's training: the sweep loop, executors, checkpoints, progress and memory."""
