"""The leaderboard and the report of finished runs."""

from clickvar.report.outputs import write_outputs

__all__ = ["write_outputs"]
