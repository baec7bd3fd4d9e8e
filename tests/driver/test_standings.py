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
}"""


@pytest.fixture(scope="module")
def winner(tool, tmp_path_factory):
    """`winner(speeds, sample)` plays trials to their end. `sample(pair)` gives what disturbs a pair's two slices."""
    folder = tmp_path_factory.mktemp("standings")
    (folder / "glue.c").write_text(GLUE)
    sources = [folder / "glue.c", *(ROOT / "driver" / "core" / name for name in ("standings.c", "bout.c"))]
    options = [*driver_build()["write_headers"](folder / "include"), "-fvisibility=default", "-fPIC", "-shared"]
    subprocess.run([tool("gcc"), *options, *sources, "-o", folder / "standings.so"], check=True)
    library = ctypes.CDLL(folder / "standings.so")

    def play(times, sample, random):
        library.begin(len(times) - 1)
        pairs = 0
        while (challenger := library.next_challenger()) != -2:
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
