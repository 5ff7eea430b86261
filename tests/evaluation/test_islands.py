import numpy as np
import pytest
from scipy import ndimage

from clickvar_evaluation.islands import components


@pytest.mark.parametrize(("connectivity", "rank"), [(6, 1), (26, 3)])
def test_components_are_scipys_in_any_memory_layout(connectivity, rank):
    random = np.random.default_rng(0)
    for _ in range(1000):
        mask = random.random(random.integers(1, 12, 3)) < random.uniform(-0.05, 1.02) ** 3
        mask = mask.transpose(random.permutation(3))[:: random.choice([1, 1, -1, 2])]
        mask.flags.writeable = False
        expected, count = ndimage.label(mask, ndimage.generate_binary_structure(3, rank))
        found = components(mask, connectivity)
        assert np.array_equal(found > 0, mask)
        assert found.max() == len(set(found[mask])) == count
        assert len(set(zip(found[mask], expected[mask], strict=True))) == count
