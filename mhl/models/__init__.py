"""Which model is live, and retraining it."""
