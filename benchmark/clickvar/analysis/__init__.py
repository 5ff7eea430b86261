"""From stored results to figures, tests and ranks. Cases are the independent units."""
