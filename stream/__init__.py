"""The stages wired together: in one process, or over Kafka and Faust."""
