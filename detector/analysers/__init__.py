"""The analysers: what the author feels, why, what they ask, and how experts would score it."""
