"""The signals that tasks blend. Each scores answers to a query from one kind of evidence."""
