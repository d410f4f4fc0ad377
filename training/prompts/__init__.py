"""Prompt learning on segments: PET, iPET, and the IS strategy of Huang (2024)."""
