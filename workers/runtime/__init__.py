"""What every process has: its lifecycle, clock, health and metrics."""
