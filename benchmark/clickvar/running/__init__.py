"""From planned jobs to stored results."""
