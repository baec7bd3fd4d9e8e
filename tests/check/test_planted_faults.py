"""Each planted fault that takes effect is found on its line, and nothing else is."""

import os
from collections import Counter

import pytest
from check_hosts import check_script
from planted_faults import GROUPS, Model, trials

pytestmark = pytest.mark.cpu_only


def assert_agrees(model, planted, findings):
    races = {
        tuple(sorted((each["line"] - 2, each["other"]["line"] - 2))) for each in findings if each["kind"] == "race"
    }
    others = {(each["kind"], each["line"] - 2) for each in findings if each["kind"] != "race"}
    assert races <= model.races
    if model.races:
        assert any(first <= planted <= second for first, second in races)
        # What a racing read sees is open, and so is whether that was set.
        assert {each for each in others ^ model.faults if each[0] != "uninitialized"} == set()
    else:
        assert others == model.faults


@pytest.mark.parametrize(
    ("seeds", "policy"),
    [
        (range(3), "never"),
        *(
            pytest.param(range(at, at + 10), "always" if at % 20 else "never", marks=pytest.mark.long)
            for at in range(10, 70, 10)
        ),
    ],
    ids=str,
)
def test_the_checker_agrees_with_a_model(tmp_path, seeds, policy):
    kernels = list(trials(seeds))
    # A name in each line keeps the findings of like kernels apart.
    launches = [(kernel.source(name).replace("\n", f" // {name}\n"), kernel.items) for name, _, kernel in kernels]
    script = f"""
        for source, items in {launches!r}:
            size = {GROUPS} * items
            build(source, "-w").all_kernels()[0](queue, (size,), (items,), ints(size), ints(size)).wait()
        print("done")
    """
    checked = check_script(tmp_path, script, "--same-value-races", env=os.environ | {"CRULLER_SPECIALIZE": policy})
    assert checked.output == "done\n", checked.report
    effects = Counter()
    for name, planted, kernel in kernels:
        model = Model(kernel)
        effects[planted is not None, bool(model.races or model.faults)] += 1
        try:
            assert_agrees(model, planted, [each for each in checked.errors if each["kernel"] == name])
        except AssertionError as error:
            error.add_note(kernel.source(name))
            raise
    print(
        f"{effects[True, True]} faults took effect, {effects[True, False]} did not, in {effects[False, False]} kernels"
    )
    assert effects[True, True] >= len(seeds)
