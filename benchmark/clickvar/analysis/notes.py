"""What a reader must be told wherever a model's figures are shown. The dicts are by model.

A note is a sentence about `WHO`. It is in the past tense, so that it suits one model or several,
and can stand in a paper.
"""

from collections.abc import Iterable, Mapping
from itertools import chain

import pandas as pd

from clickvar.analysis.contrasts import BEATS, TOO_FEW
from clickvar.analysis.merging import Entry
from clickvar.common.counting import counted
from clickvar.common.wording import as_sentence, percent
from clickvar_contract.wording import listed

WHO = "{who}"
SYNTHETIC = "The data are synthetic, and say nothing about patients."
_NOT_ISOLATED = f"{WHO} ran outside a container, not isolated from the labels."
_WITHOUT_BACKGROUND = {  # by a word in a strategy's name
    "corrective": f"{WHO} took no background prompts, so only misses were corrected, never spills.",
    "recorded": f"{WHO} took no background prompts, so any that were recorded were left out.",
}
_VERDICTS = {
    "stateful": f"{WHO} kept state between jobs, and so got no rank; a cold run would give one.",
    "random": f"{WHO} gave random masks even for the same prompt, which adds to the spread.",
}
_MOST_NAMED = 4


def all_of(names: Iterable[str], last_word: str = "and") -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} {last_word} {last}" if others else last


def some_of(names: list[str]) -> str:
    return listed(names, _MOST_NAMED) if len(names) > _MOST_NAMED else all_of(names)


def sentences(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Each note once, with the names of all the models that have it."""
    about: dict[str, list[str]] = {}
    for model, own in notes.items():
        for note in own:
            about.setdefault(note, []).append(model)
    return [note.replace(WHO, all_of(names), 1) for note, names in about.items()]


def remarks(entry: Entry) -> list[str]:
    """What its runs say of a model in their own words."""
    return [*dict.fromkeys(one.note for one in entry.records if one.note)]


def on_remarks(entry: Entry) -> list[str]:
    return [f"{WHO}: {as_sentence(remark)}" for remark in remarks(entry)]


def on_model(entry: Entry, strategies: Iterable[str]) -> list[str]:
    """`strategies` are those that it ran."""
    notes = []
    if channels := entry.record.channels:
        notes.append(f"{WHO} received the channel{'s' * (len(channels) > 1)} {all_of(channels)}.")
    if left_out := entry.left_out:
        lacking = (why.removeprefix("takes no ").split(" or ") for why in left_out.values())
        kinds = all_of(chain(*lacking), "or")
        notes.append(f"{WHO} took no {kinds}, which ruled out {some_of(list(left_out))}.")
    if not entry.record.takes_background:
        names = " ".join(strategies)
        notes += [note for word, note in _WITHOUT_BACKGROUND.items() if word in names]
    notes += [_VERDICTS.get(record.audit.verdict, "") for record in entry.records]
    notes += [_NOT_ISOLATED for run in entry.runs if not run.manifest.isolated]
    return [note for note in dict.fromkeys(notes) if note]


def on_control(comparisons: pd.DataFrame) -> dict[str, str]:
    """For each model that does not beat the control in all strategies that both ran."""
    notes = {}
    for model, rows in comparisons.groupby("model"):
        if (rows["verdict"] == TOO_FEW).all():
            notes[str(model)] = f"There were too few patients to test {WHO} against the control."
        elif behind := rows.loc[rows["verdict"] != BEATS, "strategy"].tolist():
            notes[str(model)] = (
                f"{WHO} did not clearly beat the control in {len(behind)} of "
                f"{counted(len(rows), 'strategy')} compared: {some_of(behind)}."
            )
    return notes


def on_retries(retried: "pd.Series[int]") -> dict[str, str]:
    notes = {}
    counts = retried.groupby("model").agg(["sum", "count", "size"]).query("sum > 0")
    for model, row in counts.to_dict("index").items():
        some, recorded, jobs = row["sum"], row["count"], row["size"]
        note = f"For {WHO}, {some:,} of {counted(recorded, 'job')} ({percent(some / recorded)})"
        note += " succeeded only after a failed attempt."
        if recorded < jobs:
            note += f" Retries were not recorded for {counted(jobs - recorded, 'other job')}."
        notes[str(model)] = note
    return notes


def on_parts(every_job: pd.DataFrame) -> dict[str, str]:
    """For each model whose cases no single run holds."""
    notes = {}
    for model, jobs in every_job[["model", "source", "case"]].groupby("model"):
        cases, parts = jobs["case"].nunique(), jobs.groupby("source")["case"].nunique()
        if parts.max() < cases:
            notes[str(model)] = f"For {WHO}, {cases:,} cases were pooled from {len(parts)} runs."
    return notes
