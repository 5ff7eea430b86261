import csv

import numpy as np
import pandas as pd

from clickvar.common.spreadsheet import read_csv, write_csv


def test_names_stay_text_and_come_back_exactly(tmp_path):
    names = ["=SUM(A1)", "+1", "-1", " @x", "'quoted", "007", "NA", "", 'a,"b"\nc']
    frame = pd.DataFrame({"name": names, "dice": -1 / 3})
    write_csv(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in csv.reader(file))
    back = read_csv(tmp_path / "a.csv", ["name"])
    assert back["name"].tolist() == names
    assert (back["dice"] == -1 / 3).all()


def test_scores_come_back_to_the_last_bit(tmp_path):
    frame = pd.DataFrame({"dice": np.random.default_rng(0).random(5000) ** 4})
    write_csv(frame, tmp_path / "a.csv")
    assert read_csv(tmp_path / "a.csv", []).equals(frame)
