"""The benchmarks, a module for each sort of work."""
