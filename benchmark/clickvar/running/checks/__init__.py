"""What is tried before, and repeated after, a model's jobs, so that its scores can be trusted."""
