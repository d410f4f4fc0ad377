"""Posts and findings as types, and the handling of their text."""
