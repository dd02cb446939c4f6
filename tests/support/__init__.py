"""What the tests and benchmarks share: real servers, real processes and patient waiting."""
