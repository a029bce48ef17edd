"""No seeded scene is both `ok` and drawn wrongly by three.js, and nearly all are `ok`."""

import pytest

from support.random_scenes import outcome


@pytest.mark.slow
def test_ok_means_right(blank, tmp_path):
    outcomes = [outcome(seed, tmp_path) for seed in range(10)]
    assert [(item.seed, item.error) for item in outcomes if item.result.ok and item.wrong] == []
    assert sum(item.result.ok for item in outcomes) >= 9
