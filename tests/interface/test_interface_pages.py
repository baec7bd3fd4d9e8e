"""Results as HTML."""

import random
import sys
from html.parser import HTMLParser

import pytest

import cruller
from cruller.interface.pages.timeline import timeline_markup
from cruller.opencl.timeline import SpanKind
from cruller.profiler.spans import Span

pytestmark = pytest.mark.cpu_only
HOSTILE = "</pre></style><script>alert('&amp;')</script><img src=x>"
BAD = f'#line 1 "<img>.cl"\nkernel void bad(global int *p) {{ p[get_global_id(0) + 1] = 1; /* {HOSTILE} */ }}'
APP = f"""
    cl.Program(context, {BAD!r}).build().bad(queue, (64,), None, ints(SIZE)).wait()
    for value in (1001, 1002):
        text = "kernel void same(global int *p) {{ p[get_global_id(0)] = %d; }}" % value
        cl.Program(context, text).build().same(queue, (64,), None, out).wait()
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def harmless_page(html):
    page = Page(html)
    assert not {"script", "img", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert HOSTILE in page.text
    return page


def test_the_checkers_page_has_the_finding_with_its_source(script, tmp_path):
    script(APP.replace("SIZE", "64"), "-m", "cruller", "check", "--html", "page.html", "--", sys.executable, status=1)
    page = harmless_page((tmp_path / "page.html").read_text())
    assert "<img>.cl:1:" in page.text and "3 launches checked" in page.text and "mark" in page.tags


def test_the_profiles_page_has_the_source_of_each_generated_kernel(script, tmp_path):
    script(APP.replace("SIZE", "65"), "-m", "cruller", "profile", "--html", "page.html", "--", sys.executable)
    page = harmless_page((tmp_path / "page.html").read_text())
    assert page.text.count("Source of same") == 2 and "= 1001;" in page.text and "= 1002;" in page.text
    assert "rect" in page.tags and "Kernels: " in page.text


def test_a_listing_is_shaded_by_cost():
    source = f"kernel void k(global float *p) {{ // {HOSTILE}\n p[get_global_id(0)] = tan(1.f * get_global_id(0));\n}}"
    html = cruller.explain(source)._repr_html_()
    assert harmless_page(html).tags.count("tr") == 3
    assert ["0.55" in row for row in html.split("<tr")[1:]] == [False, True, False]


def test_code_stays_text():
    harmless_page(cruller.Code(HOSTILE)._repr_html_())


@pytest.mark.parametrize("seed", range(3))
def test_a_timeline_counts_every_command_in_a_bounded_picture(seed):
    generator, count, elapsed = random.Random(seed), 20_000, 10 ** (3 * seed + 2)
    spans = [Span(SpanKind.KERNEL, HOSTILE, 1, 1, True, generator.randrange(elapsed), 1, (1,), 0) for _ in range(count)]
    page = harmless_page("".join(timeline_markup(spans, 0, elapsed)))
    shorter = sum(int(part.split()[0].replace(",", "")) for part in page.text.split(", and ")[1:])
    assert page.tags.count("rect") <= 1000 and page.tags.count("rect") + shorter == count
