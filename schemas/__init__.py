"""What is said: records, topics, settings and files."""
