"""What tests and benchmarks stand on: a scripted model server, and a way to run Jurat as users do."""
