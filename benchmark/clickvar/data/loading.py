"""Reading a case's channels and label, on one grid."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from clickvar.data.channels import Channel, channels_for, chosen_channels, on_grid
from clickvar.data.listing import Case
from clickvar.data.pairing import label_on_scan, turned_onto
from clickvar.data.structures import Structures
from clickvar.data.targets import Splitting, Target
from clickvar_contract import ClickvarError, Scan, Volume
from clickvar_contract.images import read_label_map
from clickvar_contract.images.labels import Choice, LabelMap
from clickvar_evaluation.islands import islands


@dataclass(frozen=True)
class LoadedCase:
    """`scan` has the case's first channel and those `chosen`; or all, where none are chosen.

    `original` is the first of them that is not blank, as it was stored. It tells patients apart.
    """

    source: Case
    scan: Scan
    original: Volume
    channels: list[Channel]
    chosen: list[str]
    has_several_channels: bool
    resampled: set[str]
    labels: LabelMap
    structures: dict[str, Choice]

    def targets(self, scan_digest: str, splitting: Splitting) -> list[Target]:
        with _named(f"{self.source.id}: {self.source.label}"):
            ignored = self.source.structures.ignored
            return splitting.targets(scan_digest, self.labels, self.structures, ignored)

    @property
    def found(self) -> list[str]:
        """The structures that it has, by their names and as they were asked for."""
        chosen = self.source.structures.chosen
        asked = [one.choice for one in chosen if Structures((one,)).in_file(self.labels)]
        return [*self.structures, *asked] if self.structures else []

    @property
    def why_empty(self) -> str:
        case, held = self.source, self.labels.choices
        if not (held and case.structures.chosen):
            return f"{case.label}: the label is empty"
        return f"{case.label}: label {case.structures.choice} is empty; the file holds {held}"


def read_case(case: Case) -> LoadedCase:
    """An error names every problem. A case may lack the structures that were chosen by name."""
    problems: list[str] = []
    with _noting(problems):
        channels = case.list_channels()
        chosen = chosen_channels([one.name for one in channels], case.chosen_channels)
        several = len(channels) > 1
        channels = [
            one for one in channels if one is channels[0] or one.name in chosen or not chosen
        ]
        volumes = {one.name: one.read() for one in channels}
    with _noting(problems):
        labels = read_label_map(case.label)
        with _named(str(case.label)):
            structures = case.structures.in_file(labels)
        if not (structures or case.structures.chosen):
            problems.append(f"{case.label}: the label is empty; --label all leaves such cases out")
        if not problems:
            labels = _placed(case, labels, channels, volumes)
            original = _first_not_blank(list(volumes.values()))
            placed = {name: on_grid(volumes.pop(name), labels.grid) for name in list(volumes)}
    if problems:
        raise ClickvarError(f"{case.id}: {'; '.join(problems)}")
    scan = Scan.of({name: volume for name, (volume, _) in placed.items()})
    resampled = {name for name, (_, was_resampled) in placed.items() if was_resampled}
    return LoadedCase(
        case, scan, original, channels, chosen, several, resampled, labels, structures
    )


def load_case(case: Case) -> tuple[Volume, Volume]:
    """For work on one channel and one structure: the scan, and the boolean label on its grid."""
    loaded = read_case(case)
    with _named(case.id):
        given = channels_for(list(loaded.scan.channels), loaded.chosen)
        if not loaded.structures:
            raise ClickvarError(loaded.why_empty)
        if len(given) > 1 or len(loaded.structures) > 1:
            raise ClickvarError("expected one --channel and one --label; 1+2 joins two structures")
    (name,), (choice,) = given, loaded.structures.values()
    return loaded.scan.channel(name), loaded.labels.mask(choice).placed_on(loaded.scan.grid)


def _placed(
    case: Case, labels: LabelMap, channels: list[Channel], volumes: dict[str, Volume]
) -> LabelMap:
    """On the grid of the first channel that has the label's voxels. It is never resampled."""
    errors = []
    for channel in channels:
        grid = volumes[channel.name].grid
        try:
            labels = label_on_scan(labels, case.label, grid, channel.path)
            break
        except ClickvarError as error:
            errors.append(error)
    else:
        # Resampling on to a label that was cut to its lesion would show the model the answer.
        is_cut_out = any(
            turned_onto(labels.layers[0], one.grid, labels.grid) for one in volumes.values()
        )
        if is_cut_out or not case.may_resample:
            raise errors[0]
    for name, volume in volumes.items():
        if not (volume.grid == labels.grid or _reaches(volume, labels)):
            raise ClickvarError(
                f"the channel {name} does not reach the label: it has [{volume.grid}], the label "
                f"has [{labels.grid}]"
            )
    return labels


def _reaches(channel: Volume, labels: LabelMap) -> bool:
    """Whether the middle of anything labelled lies in the channel."""
    boxes = [layer.grid.cropped(box) for layer in labels.layers for box in islands(layer.array)]
    for box in boxes or [labels.grid]:
        middle = channel.grid.to_indices(box.to_points_mm((np.array(box.shape) - 1) / 2))
        if (middle >= -0.5).all() and (middle <= np.array(channel.grid.shape) - 0.5).all():
            return True
    return False


def _first_not_blank(channels: list[Volume]) -> Volume:
    """A data set may fill in zeros for a sequence that a patient lacks."""
    filled = (one for one in channels[:-1] if one.array.min() < one.array.max())
    return next(filled, channels[-1])


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except ClickvarError as error:
        problems.append(str(error))


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except ClickvarError as error:
        raise ClickvarError(f"{name}: {error}") from error
