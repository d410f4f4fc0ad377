"""Model folders, their runtimes, the prefilter and the cascade."""
