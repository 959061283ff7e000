"""Kafka topics as a stream and as outputs, through the extra `kafka`."""
