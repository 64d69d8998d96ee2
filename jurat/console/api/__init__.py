"""The HTTP API, for programs with no Kafka client."""
