"""Training and measuring the analysers."""
