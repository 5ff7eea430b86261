"""The one test of whether two sets of results may be compared."""

from dataclasses import dataclass, field

from clickvar_contract.wording import listed

_PIECES_HINT = (
    "; or its targets do, by --label, --pieces (`together` before 0.2) or --min-piece-mm3"
)


@dataclass(frozen=True)
class Conditions:
    """All that decides what a job is and how it is scored, apart from its model, strategy and seed.

    `scans` and `labels` are digests by case, and a label's digest covers all of the case's
    targets. `recordings` are by strategy and then by case, and `channels` by case and then by name.
    """

    scans: dict[str, str]
    labels: dict[str, str]
    stream_version: int
    kernel: str
    tolerance_mm: float
    recordings: dict[str, dict[str, str]] = field(default_factory=dict)
    channels: dict[str, dict[str, str]] = field(default_factory=dict)

    def difference(self, other: "Conditions", its_name: str) -> str | None:
        """Why a job that both have would not be the same job. Either may have further jobs."""
        by_case = {
            "other data: the scan differs": (self.scans, other.scans),
            "other data: the label differs": (self.labels, other.labels),
        }
        for name in self.recordings.keys() & other.recordings.keys():
            # A copy of a case under another id counts as that case.
            copies = {(other.scans[id], other.labels[id]): id for id in other.scans}
            twins = {id: copies.get((self.scans[id], self.labels[id])) for id in self.scans}
            found = other.recordings[name]
            theirs = {id: found[twin] for id, twin in twins.items() if twin in found} | found
            by_case[f"other prompts: the {name} clicks differ"] = self.recordings[name], theirs
        for what, (ours, theirs) in by_case.items():
            if cases := [case for case, one in ours.items() if theirs.get(case, one) != one]:
                return f"{what} for {listed(cases)}" + _PIECES_HINT * (ours is self.labels)
        for case, ours in self.channels.items():
            theirs = other.channels.get(case, {})
            if names := [name for name, one in ours.items() if theirs.get(name, one) != one]:
                return f"other data: the channel {names[0]} differs for {case}"
        settings = {
            "other prompts: the stream version": (self.stream_version, other.stream_version),
            "other prompts: the region kernel": (self.kernel, other.kernel),
            "other tolerance: --tolerance-mm": (self.tolerance_mm, other.tolerance_mm),
        }
        for what, (one, another) in settings.items():
            if one != another:
                return f"{what} is {one}, and {another} in {its_name}"
        return None
