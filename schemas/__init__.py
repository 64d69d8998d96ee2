"""What is said: records, topics and settings."""
