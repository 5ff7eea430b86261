"""The leaderboard and the report of finished runs."""
