"""The loss, validation Dice and time of each epoch, as a table and a plot."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

Epoch = dict[str, float]


def write_history(folder: Path, epochs: list[Epoch]) -> None:
    with (folder / "history.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(epochs[-1]))  # an older training has no times
        table.writeheader()
        table.writerows(epochs)

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    loss, dice = figure.subplots(1, 2)
    numbers = [epoch["epoch"] for epoch in epochs]
    loss.plot(numbers, [epoch["loss"] for epoch in epochs], marker=".")
    loss.set(xlabel="Epoch", ylabel="Training loss", ylim=0)
    for column in epochs[0]:
        if column.startswith("dice_"):
            label = f"{column.removeprefix('dice_')} cases"
            dice.plot(numbers, [epoch[column] for epoch in epochs], marker=".", label=label)
    dice.set(xlabel="Epoch", ylabel="Validation Dice", ylim=(0, 1))
    dice.legend()
    figure.savefig(folder / "loss.png", dpi=90)
