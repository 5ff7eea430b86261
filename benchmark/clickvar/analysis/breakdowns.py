"""The figures for each structure, and for each class of size."""

import numpy as np
import pandas as pd

from clickvar.analysis.cases import patient_means
from clickvar.analysis.intervals import Method
from clickvar.analysis.summaries import over_patients

MM3_PER_ML = 1000
SIZE_EDGES_ML = [0.1, 1, 10, 100]
SIZES = ["under 0.1 mL", "0.1 to 1 mL", "1 to 10 mL", "10 to 100 mL", "100 mL or more"]
_UNKNOWN = "not recorded"


def by_structure(targets: pd.DataFrame, interval: Method) -> pd.DataFrame:
    """From `per_target` rows. A patient counts for the structures that it has."""
    return over_patients(patient_means(targets, ["structure"]), interval, ["structure"])


def by_size(targets: pd.DataFrame, interval: Method) -> pd.DataFrame:
    """The same by a target's volume, smallest first. Runs of format 1 recorded no volumes."""
    ml = targets["target_mm3"].to_numpy() / MM3_PER_ML
    # A volume on an edge belongs above it, however its spacing was rounded.
    places = np.where(np.isnan(ml), len(SIZES), np.digitize(ml * (1 + 1e-6), SIZE_EDGES_ML))
    sized = targets.assign(size=np.array([*SIZES, _UNKNOWN])[places])
    sized = sized.iloc[np.argsort(places, kind="stable")]
    return over_patients(patient_means(sized, ["size"]), interval, ["size"])
