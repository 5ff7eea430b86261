from dataclasses import replace

import pytest
import torch

from clickvar.training.cache import prepare
from clickvar_algorithm.promise.architecture import TINY
from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.network import Network
from clickvar_algorithm.promise.training.cache import Cache
from clickvar_algorithm.promise.training.recipes import RECIPES
from clickvar_algorithm.promise.weights import Weights


@pytest.fixture(scope="session")
def tiny_network():
    """Makes an untrained network in which no parameter is left at a neutral 0 or 1."""

    def make(**sizes):
        torch.manual_seed(0)
        network = Network(replace(TINY, **sizes))
        with torch.no_grad():
            for parameter in network.parameters():
                parameter += 0.1 * torch.randn_like(parameter)
            network.decoder.classify.weight -= network.decoder.classify.weight.mean(
                (2, 3, 4), keepdim=True
            )  # so that about half of a window is foreground
        return network

    return make


@pytest.fixture(scope="session")
def tiny_weights(tiny_network, tmp_path_factory):
    """A folder with weights whose window is 32 mm, resampled as the published network's is."""
    folder = tmp_path_factory.mktemp("weights")
    network = tiny_network(step_mm=1.0, smoothed=False)
    Weights(network, Intensity(-20, 100, 40, 30), []).save(folder / "tiny.safetensors")
    return folder


@pytest.fixture(scope="session")
def tiny_cache(tiny_data, tmp_path_factory):
    """Two training cases and one for validation, at 1.5 mm."""
    folder = tmp_path_factory.mktemp("training")
    prepare(folder, [tiny_data], (), RECIPES["tiny"].changed({"step_mm": 1.5}))
    return Cache.read(folder / "cache")
