"""The researchers' site: read, label and count."""
