"""The parts of `jurat report`: its input files, trials of judge models, and its table."""
