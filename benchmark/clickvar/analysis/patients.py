"""Which cases are one patient. Patients are the independent units of every interval and test."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clickvar.storage.manifest import CaseRecord

PLACE = ["patient", "case", "target"]


def patients_of(cases: Iterable[tuple[str, CaseRecord]]) -> dict[str, str]:
    """The patient of each case id. A case list may link two cases, or their scan may."""
    cases = list(cases)
    unprinted = {case.scan for _, case in cases if not case.fingerprint}  # as in runs of format 1
    return linked(
        (id, (kind, mark))
        for id, case in cases
        for kind, mark in enumerate(
            [case.scan in unprinted and case.scan, case.fingerprint, case.patient]
        )
        if mark
    )


def linked(marks: Iterable[tuple[str, Hashable]]) -> dict[str, str]:
    """For each case, the first by name of all that share a mark with it, if need be through others.

    That case names the patient, so the ids of a case list reach no report or baseline.
    """
    earlier: dict[str, str] = {}
    bearers: dict[Hashable, str] = {}

    def first(case: str) -> str:
        while earlier.setdefault(case, case) != case:
            earlier[case] = earlier[earlier[case]]
            case = earlier[case]
        return case

    for case, mark in marks:
        one, other = sorted([first(case), first(bearers.setdefault(mark, case))])
        earlier[other] = one
    return {case: first(case) for case in earlier}


def by_patient(values: NDArray[Any], patients: Any, cases: Any) -> NDArray[np.float64]:
    """From a row for each target to one for each patient, in the order of `patients`' numbers.

    It is `patient_means` for arrays: the mean over a case's targets, then over a patient's cases.
    """
    of_cases, first = _means(values, cases)
    return _means(of_cases, np.asarray(patients)[first])[0]


def patient_values(values: "pd.Series[float] | pd.DataFrame") -> NDArray[np.float64]:
    """`by_patient` for values whose index is `PLACE`."""
    index: Any = values.index
    return by_patient(values.to_numpy(), *index.codes[:2])


def counts_of(values: "pd.Series[float] | pd.DataFrame") -> dict[str, int]:
    """The targets, cases and patients of an index that is `PLACE`."""
    index: Any = values.index
    patients, cases = (len(np.unique(codes)) for codes in index.codes[:2])
    return {"targets": len(index), "cases": cases, "patients": patients}


def _means(values: NDArray[Any], labels: Any) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """With the first row of each label."""
    _, first, group, sizes = np.unique(labels, True, True, True)
    sums = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(sums, group, values)
    return (sums.T / sizes).T, first
