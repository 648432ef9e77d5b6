from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vkbench.planner.allocation import allocate, worst_error_steps

MENUS = st.lists(
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 30)), min_size=1, max_size=4), min_size=1, max_size=5
)


def outcome(options):
    return max(error for _, error in options), sum(error for _, error in options), sum(size for size, _ in options)


@settings(max_examples=300)
@given(MENUS, st.integers(0, 150))
def test_against_exhaustive_search(menus, budget):
    chosen = outcome([menu[pick] for menu, pick in zip(menus, allocate(menus, budget), strict=True)])
    plans = [outcome(options) for options in product(*menus)]
    fitting = [plan for plan in plans if plan[2] <= budget]
    assert chosen == min(fitting) if fitting else chosen[2] == min(plan[2] for plan in plans)
    for size, error in worst_error_steps(menus):
        assert size == min(plan[2] for plan in plans if plan[0] <= error)


@pytest.mark.parametrize("share", [0.1, 0.4, 0.8])
def test_a_large_set_is_within_a_thousandth_of_what_any_plan_could_reach(share):
    random = np.random.default_rng(0)
    rates = np.array([1, 2, 3, 5, 8, 16])
    sizes = random.choice([2**12, 2**16, 2**18], (300, 1)) * rates
    errors = random.lognormal(0, 1, (300, 1)) * random.uniform(0.8, 1.2, sizes.shape) / rates
    errors[0] = 1000  # The worst texture cannot be raised, so all the budget is for the total.
    budget = int(share * sizes[:, -1].sum())
    picks = allocate(
        [list(zip(*each, strict=True)) for each in zip(sizes.tolist(), errors.tolist(), strict=True)], budget
    )
    bound = max(
        (errors + price * sizes).min(axis=1).sum() - price * budget for price in np.geomspace(1e-10, 1e-3, 3000)
    )
    assert sizes[np.arange(300), picks].sum() <= budget
    assert errors[np.arange(300), picks].sum() - 1000 < 1.001 * (bound - 1000)
