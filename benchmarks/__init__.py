"""Speed, memory and quality, each measured beside its peers: `python -m benchmarks --help`."""
