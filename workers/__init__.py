"""What runs on the stream."""
