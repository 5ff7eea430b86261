import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def jobs():
    """Results from {(model, strategy): Dice by case, or by case and seed}. NSD equals Dice."""

    def build(scores):
        rows = [
            (model, f"case{case}", strategy, seed, "ok", float(dice), float(dice))
            for (model, strategy), cases in scores.items()
            for case, seeds in enumerate(cases)
            for seed, dice in enumerate(np.atleast_1d(seeds))
        ]
        columns = ["model", "case", "strategy", "seed", "status", "dice", "nsd"]
        results = pd.DataFrame(rows, columns=columns)
        return results.assign(target="label", patient=results["case"])

    return build
