"""The training loop.

A step's randomness comes from the seed, the step's number and the process alone. So the state that
is saved after each epoch needs only the weights and the optimiser to resume exactly.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from monai.data.meta_obj import set_track_meta
from rich.console import Console
from rich.progress import Progress
from torch import distributed, nn

from clickvar_algorithm.promise.hardware import computing_in
from clickvar_algorithm.promise.training.cache import Cache
from clickvar_algorithm.promise.training.click_windows import ClickWindows
from clickvar_algorithm.promise.training.history import Epoch, write_history
from clickvar_algorithm.promise.training.loss import segmentation_loss
from clickvar_algorithm.promise.training.patches import Batch, Patches
from clickvar_algorithm.promise.training.recipes import Recipe
from clickvar_algorithm.promise.training.start import from_sam, from_scratch
from clickvar_algorithm.promise.training.validation import validation_dice
from clickvar_algorithm.promise.weights import Weights, read_pickled
from clickvar_contract import ClickvarError
from clickvar_contract.files import replacing

STATE_VERSION = 1
# Many of the patch embedding's weights add up to one tap of the stem, and Adam moves them alike.
PATCH_EMBED_RATE = 0.05


class Training:
    """Trains by `folder/recipe.json` on `folder/cache`, and resumes from `folder/state.pt`."""

    def __init__(
        self, folder: Path, device: torch.device, precision: str, sam: Path | None = None
    ) -> None:
        self.folder, self.device, self.precision = folder, device, precision
        self.recipe = recipe = Recipe.read(folder / "recipe.json")
        self.cache = Cache.read(folder / "cache")
        size = recipe.architecture
        if self.cache.step_mm != size.step_mm:
            raise ClickvarError(
                f"the recipe needs a cache at {size.step_mm} mm, got {self.cache.step_mm} mm"
            )
        shared = distributed.is_initialized()
        self.rank = distributed.get_rank() if shared else 0
        self.processes = distributed.get_world_size() if shared else 1

        set_track_meta(False)
        cases, intensity = self.cache.cases("train"), self.cache.intensity
        self.case_count, self.validation_cases = len(cases), self.cache.cases("val")
        self.steps = recipe.steps_per_epoch or math.ceil(len(cases) / recipe.batch / self.processes)
        self.sampler = (
            ClickWindows(cases, intensity, recipe, device)
            if recipe.on_clicks
            else Patches(cases, intensity, size.window, device)
        )

        torch.manual_seed(recipe.seed)
        self.network = (from_sam(size, sam) if recipe.from_sam else from_scratch(size)).to(device)
        self.network.encoder.checkpointing = recipe.checkpointing
        self.trained = {n: p for n, p in self.network.named_parameters() if p.requires_grad}
        self.optimiser = torch.optim.AdamW(self._groups(), fused=device.type == "cuda")
        self.history: list[Epoch] = []
        if (folder / "state.pt").exists():
            self._resume()
        self.model = nn.parallel.DistributedDataParallel(self.network) if shared else self.network

    def run(self) -> None:
        console = Console(stderr=True, markup=False, highlight=False, quiet=self.rank > 0)
        epochs, done = self.recipe.epochs, len(self.history)
        console.print(
            f"Training on {self.device.type} in {self.precision}: {done}/{epochs} epochs done"
        )
        with Progress(console=console, refresh_per_second=2, speed_estimate_period=3600) as bar:
            task = bar.add_task("Training", total=epochs * self.steps, completed=done * self.steps)
            self._recorded_at = time.perf_counter()
            for epoch in range(done, epochs):
                total, start = torch.zeros((), device=self.device), time.perf_counter()
                for step, batch in enumerate(self.batches(epoch)):
                    total += self.backward(batch)
                    self.update(self.rate(epoch, step))
                    bar.advance(task)
                if self.processes > 1:
                    distributed.all_reduce(total)
                if not total.isfinite():
                    raise ClickvarError(f"the loss is not finite in epoch {epoch + 1}")
                if self.rank == 0:
                    loss = total.item() / self.steps / self.processes
                    self._finish_epoch(loss, (time.perf_counter() - start) / self.steps)
                    console.print(", ".join(f"{k} {v:.4g}" for k, v in self.history[-1].items()))

    def batches(self, epoch: int) -> Iterator[Batch]:
        seed = self.recipe.seed
        order = np.random.default_rng([seed, epoch]).permutation(self.case_count)
        numbers = np.resize(order, (self.steps, self.processes, self.recipe.batch))[:, self.rank]
        for step, cases in enumerate(numbers.tolist()):
            yield self.sampler.batch(
                np.random.default_rng([seed, epoch, step, self.rank, 1]), cases
            )

    def rate(self, epoch: int, step: int) -> float:
        warmth = min((epoch * self.steps + step + 1) / (self.recipe.warmup_steps + 1), 1)
        return self.recipe.learning_rate * warmth * (1 - epoch / self.recipe.epochs)

    def backward(self, batch: Batch) -> torch.Tensor:
        with computing_in(self.device, self.precision):
            logits = self.model(batch.windows, batch.places)
        loss = segmentation_loss(logits, batch.labels, batch.ignored)
        loss.backward()
        return loss.detach()

    def update(self, rate: float) -> None:
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["share"]
        nn.utils.clip_grad_norm_(self.trained.values(), 1.0)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def _groups(self) -> list[dict[str, Any]]:
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in self.trained.items():
            share = PATCH_EMBED_RATE if "patch_embed" in name else 1.0
            decays = name.endswith(".weight") and parameter.ndim > 1
            groups.setdefault((share, self.recipe.weight_decay * decays), []).append(parameter)
        return [
            {"params": parameters, "share": share, "weight_decay": decay}
            for (share, decay), parameters in groups.items()
        ]

    def _finish_epoch(self, loss: float, step_seconds: float) -> None:
        with computing_in(self.device, self.precision):
            dice = validation_dice(
                self.network,
                self.validation_cases,
                self.cache.intensity,
                self.recipe.validation_clicks,
            )
        record = {"epoch": len(self.history) + 1, "loss": loss, "dice": fmean(dice.values())}
        best = all(record["dice"] > earlier["dice"] for earlier in self.history)
        record |= {f"dice_{kind}": value for kind, value in dice.items()}
        before, self._recorded_at = self._recorded_at, time.perf_counter()
        times = {"step_seconds": step_seconds, "seconds": self._recorded_at - before}
        self.history.append(record | times)

        digests = sorted(
            {
                one
                for entry in self.cache.entries
                for one in (entry.digest, entry.fingerprint)
                if one
            }
        )
        for name in ["last", "best"] if best else ["last"]:
            with replacing(self.folder / f"{name}.safetensors") as path:
                Weights(self.network, self.cache.intensity, digests).save(path)
        write_history(self.folder, self.history)
        # Last, so that an epoch whose files a kill cut short is done again.
        with replacing(self.folder / "state.pt") as path:
            state = {
                "format version": STATE_VERSION,
                "recipe": asdict(self.recipe),
                "data": self.cache.index,
                "weights": {name: value.detach() for name, value in self.trained.items()},
                "optimiser": self.optimiser.state_dict()["state"],
                "history": self.history,
            }
            torch.save(state, path)

    def _resume(self) -> None:
        path = self.folder / "state.pt"
        state = read_pickled(path)
        if state["format version"] != STATE_VERSION:
            raise ClickvarError(
                f"{path} has format version {state['format version']}, expected {STATE_VERSION}"
            )
        begun = Recipe().changed(state["recipe"].pop("architecture") | state["recipe"])
        conflicts = begun.conflicts(self.recipe)
        if state["data"] != self.cache.index:
            conflicts.append("other cases")
        if conflicts:
            raise ClickvarError(f"{path} is of a training with {', '.join(conflicts)}")
        self.network.load_state_dict(state["weights"], strict=False)
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state["optimiser"]})
        self.history = state["history"]
