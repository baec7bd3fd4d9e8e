"""Who wins a hot variant's trials. The samples are simulated, so nothing here depends on a clock."""

import ctypes
import subprocess

import numpy as np
import pytest
from harness.host_programs import ROOT, driver_build

pytestmark = pytest.mark.cpu_only
SLICE = 800_000  # nanoseconds
GLUE = """
#include "core/standings.h"
static Standings standings;
void begin(int rivals) {
    standings_begin(&standings);
    for (char name[] = "a"; rivals--; name[0]++) standings_enter(&standings, name, false);
}
int champion(void) { return standings.champion; }
int next_challenger(void) {
    for (uint32_t index = 0; standings.challenger == NOBODY && index < standings.count; index++)
        if (standings.entrants[index].due <= standings.time) standings_begin_bout(&standings, index);
    if (standings.challenger == NOBODY) standings_add_time(&standings, standings.time / 8, 1);
    return standings_are_final(&standings) ? -2 : standings.challenger == NOBODY ? -1 : (int)standings.challenger;
}
void add_pair(uint64_t champion, uint64_t challenger) {
    standings_add_time(&standings, champion + challenger, 1);
    standings_add_pair(&standings, (uint64_t[]){champion, challenger});
}
int add_sample(int side, int items, int time) {
    if (!standings_take_size(&standings, items)) return -1;
    standings_add_time(&standings, time, items);
    return standings_add_sample(&standings, side, items, time);
}
int next_side(int chance) { return standings.first_half.items ? !standings.first_half.side : chance; }
int spent(void) { return standings.spent; }
int feared_cost(int estimate) { return standings_feared_cost(&standings, estimate); }
void withdraw(int entrant) { standings_withdraw(&standings, entrant); }"""
CHAMPION, CHALLENGER = range(2)
OVER = -2


@pytest.fixture(scope="module")
def library(tool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("standings")
    (folder / "glue.c").write_text(GLUE)
    sources = [folder / "glue.c", *(ROOT / "driver" / "core" / name for name in ("standings.c", "bout.c"))]
    options = [*driver_build()["write_headers"](folder / "include"), "-fvisibility=default", "-fPIC", "-shared"]
    subprocess.run([tool("gcc"), *options, *sources, "-o", folder / "standings.so"], check=True)
    return ctypes.CDLL(folder / "standings.so")


@pytest.fixture
def winner(library):
    """`winner(speeds, sample)` plays trials to their end. `sample(pair)` gives what disturbs a pair's two slices."""

    def play(times, sample, random):
        library.begin(len(times) - 1)
        pairs = 0
        while (challenger := library.next_challenger()) != OVER:
            if challenger >= 0:
                sides = library.champion(), challenger
                slices = random.permutation(sample(pairs, [times[side] for side in sides]).T).T
                library.add_pair(*(ctypes.c_uint64(int(SLICE * slices[at, at])) for at in range(2)))
                pairs += 1
        assert pairs <= len(times) * 6 * 96
        return library.champion()

    return play


def disturbed(random, spread, outliers=0.0):
    """Each slice has its own amount of work, and some are held up. Gives each side's time on each."""

    def sample(pair, times):
        work = random.lognormal(0, spread, 2) * np.where(random.random(2) < outliers, 30, 1)
        return np.outer(times, work)

    return sample


@pytest.mark.parametrize(("spread", "outliers"), [(0.02, 0), (0.2, 0), (0.1, 0.02)])
def test_a_clearly_faster_schedule_wins(winner, spread, outliers):
    random = np.random.default_rng(1)
    winners = [winner([1, 1.3, 0.6, 3, 1], disturbed(random, spread, outliers), random) for _ in range(40)]
    assert winners.count(2) >= 39


@pytest.mark.parametrize(("spread", "outliers"), [(0.02, 0), (0.5, 0), (1.5, 0), (0.2, 0.1)])
def test_noise_and_uneven_work_make_no_slower_schedule_win(winner, spread, outliers):
    random = np.random.default_rng(2)
    assert {winner([1, 1.1, 1.25, 2], disturbed(random, spread, outliers), random) for _ in range(30)} == {0}


@pytest.mark.parametrize(("early", "late", "right"), [(0.5, 1.5, 0), (2, 0.7, 1)])
def test_what_held_only_at_first_does_not_hold_for_good(winner, early, late, right):
    random = np.random.default_rng(3)

    def sample(pair, times):
        rival = early if pair < (16 if early < 1 else 3) else late
        return np.outer([1 if time == 1 else rival for time in times], random.lognormal(0, 0.02, 2))

    assert winner([1, None], sample, random) == right


def test_half_a_pair_is_charged_until_its_match_shows_what_was_lost(library):
    library.begin(1)
    library.next_challenger()
    library.add_sample(CHALLENGER, 1000, 10 * SLICE)
    assert library.spent() == 10 * SLICE
    library.add_sample(CHAMPION, 1000, SLICE)
    assert library.spent() == 9 * SLICE
    assert 9 * SLICE <= library.feared_cost(SLICE) <= 10 * SLICE


@pytest.mark.parametrize(("rival", "right"), [(0.9, 1), (1.05, 0)])
def test_launches_that_keep_changing_their_size_give_a_verdict(library, rival, right):
    random = np.random.default_rng(4)
    library.begin(1)
    for items in range(100000, 1000, -20):
        if (challenger := library.next_challenger()) >= 0:
            side, items = library.next_side(int(random.integers(2))), int(items * random.uniform(0.8, 1))
            entrant = (library.champion(), challenger)[side]
            library.add_sample(side, items, int(100 * items * (1, rival)[entrant]))
    assert library.next_challenger() == OVER and library.champion() == right


def test_a_bout_whose_samples_never_match_ends(library):
    library.begin(1)
    library.next_challenger()
    items, samples = 1000, 0
    for _ in range(10000):
        if library.add_sample(CHALLENGER, items, SLICE) >= 0:
            items, samples = 3000 - items, samples + 1
    assert library.next_challenger() == OVER and samples <= 8


def test_a_champion_whose_code_is_lost_leaves_its_place_and_may_win_it_back(library):
    def play():
        while (challenger := library.next_challenger()) != OVER:
            if challenger >= 0:
                library.add_pair(*(ctypes.c_uint64(SLICE // (1 + each)) for each in (library.champion(), challenger)))
        return library.champion()

    library.begin(1)
    assert play() == 1
    library.withdraw(1)
    assert library.champion() == 0 and play() == 1
