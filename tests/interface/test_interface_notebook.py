"""The cell magics and the tutorial, in a real notebook kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.cpu_only
TUTORIAL = Path(__file__).parents[2] / "examples/tutorial.ipynb"


def shown(notebook, tmp_path, **options):
    """For each cell of code: its text, and its HTML."""
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}, **options).execute()
    results = []
    for outputs in (cell.outputs for cell in notebook.cells if cell.cell_type == "code"):
        data = [each.get("data", {"text/plain": each.get("text") or each.get("evalue", "")}) for each in outputs]
        results.append(tuple("".join(each.get(type, "") for each in data) for type in ("text/plain", "text/html")))
    return results


def test_the_tutorial_finds_the_fault_and_makes_the_kernel_better(tmp_path):
    texts, pages = zip(*shown(nbformat.read(TUTORIAL, 4), tmp_path), strict=True)
    first, *later = (text for text in texts if "cruller check:" in text)
    assert "[out-of-bounds]" in first and [("no findings" in each) for each in later] == [True, True]
    slow, fast = (text for text in texts if text.startswith("kernel '"))
    assert "hint:" in slow and "hint:" not in fast
    assert sum("<svg" in page for page in pages) == 2


def test_a_magic_shows_its_result_and_behaves_as_a_cell(tmp_path):
    cells = [
        "%load_ext cruller\nimport pyopencl as cl\n"
        "context = cl.Context(next(p for p in cl.get_platforms() if p.name == 'Cruller').get_devices())\n"
        "queue, out = cl.CommandQueue(context), cl.Buffer(context, 0, 16)\n"
        "k = cl.Program(context, 'kernel void k(global int *p) { p[get_global_id(0)] = 1; }').build().k",
        "%%cruller_check --checks bounds --to report\n\nanswer = 6\nk(queue, (5,), None, out)\nanswer * 7",
        "report.findings[0].host, answer",
        "%%cruller_profile\nk(queue, (4,), None, out).wait()\n1 / 0",
        "%%cruller_check --checks speed\npass",
        "%%cruller_check --fast\npass",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    _, checked, kept, failed, unknown, wrong = shown(notebook, tmp_path, allow_errors=True)
    assert "launched at In[2]:4" in checked[0] and checked[0].endswith("42") and "<mark>" in checked[1]
    assert kept[0] == "('In[2]:4', 6)"
    assert "Kernels: " in failed[0] and "division by zero" in failed[0] and "Source of k" in failed[1]
    assert "there is no check 'speed'" in unknown[0] and "unrecognized arguments: --fast" in wrong[0]
