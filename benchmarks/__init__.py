"""taglore's benchmarks. Each module's `run(options)` yields the rows of its results file."""
