"""What a run is asked to do, as a few small values. Each layer takes only those that it needs."""
