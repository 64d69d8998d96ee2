"""What is measured. Nothing here does I/O."""
