"""The stages as separate processes, with Kafka topics between them."""
