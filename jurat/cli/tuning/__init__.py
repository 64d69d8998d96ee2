"""What the tuning commands share: their input, and how results are shown."""
