"""A small board on loopback, with posts written for the project, for the real crawler to read."""
