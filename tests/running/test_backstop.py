import zlib
from dataclasses import replace

import numpy as np
import pytest

from clickvar.running.checks.audit import audit
from clickvar.running.checks.backstop import SAMPLE, has_changed
from clickvar.running.checks.sharing import answers_differ
from clickvar.storage.manifest import Audit
from running.test_audit import bar


def share_found_changed(old, new, audited):
    """Of 200 trials, in which a model's masks are bars with lengths from `old`, then from `new`."""
    random, found = np.random.default_rng(0), 0
    for _ in range(200):
        stored = [(None, bar(random.choice(old))) for _ in range(2 * SAMPLE)]
        seen = audit(stored, SAMPLE, lambda *_: bar(random.choice(old))) if audited else Audit()
        found += has_changed(stored[:SAMPLE], lambda *_: bar(random.choice(new)), seen)
    return found / 200


@pytest.mark.parametrize("audited", [True, False])
@pytest.mark.parametrize("lengths", [[100], range(60, 140), range(196, 204)])
def test_a_model_that_is_as_it_was_keeps_its_results(lengths, audited):
    assert share_found_changed(lengths, lengths, audited) <= 0.02


@pytest.mark.parametrize(
    ("old", "new"),
    [([300], [301]), ([100], range(60, 140)), (range(90, 110), range(130, 150))],
    ids=["one voxel", "now random", "random and larger"],
)
def test_a_model_that_has_changed_loses_them(old, new):
    assert share_found_changed(old, new, audited=True) >= 0.98


def test_equal_masks_that_were_packed_differently_are_equal():
    stored = bar(100)
    header, bits = stored.mask[:24], zlib.decompress(stored.mask[24:])
    again = replace(stored, mask=header + zlib.compress(bits, 0))
    assert again.mask != stored.mask
    assert not has_changed([(None, stored)], lambda *_: again, Audit())
    assert not answers_differ([(None, stored)], lambda *_: again)
    assert answers_differ([(None, stored)], lambda *_: bar(101))
