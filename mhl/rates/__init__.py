"""Rates that are corrected for the classifier's errors, and the report that states them."""
