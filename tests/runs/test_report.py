from html.parser import HTMLParser

import pytest

from engine.dsp.condition import State
from engine.runs.report import report_html
from tests.sample_run import MARKUP, write_sample_run


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)
        self.text = " | ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.texts += [data.strip()] * bool(data.strip())


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return Page(report_html(write_sample_run(tmp_path_factory.mktemp("report"))))


@pytest.mark.parametrize(
    "fact",
    [
        "Chatter for 0.5 s of 4.0 s of cutting.",
        "100 mm long, 40 mm high, 4 mm thick",
        "500 m/s² for a value of 1",
        "1 | 0:01.0 | to 0:03.0 | 6000 | 2030.0 | 2029.0–2031.0 | 2.00 | 1.90–2.10 | 3100 * | 3000–3200",
        "CHATTER | 0:04.5 | 0.5 | 2111 | It rings",
        "0:04.7 | Go to 6600 rpm | The next lobe is clear.",
        "0:00.1 | 0.05 | cable pulled",
        "The spindle is slow.",
        "general on cpu, hash c0ffee",
        "seed 3",
    ],
)
def test_the_report_states_what_the_run_holds(page, fact):
    assert fact in page.text


def test_the_report_needs_no_other_file_and_keeps_users_text_as_text(page):
    assert len(page.links) == 2 and all(link.startswith("data:image/png;base64,") for link in page.links)
    assert "script" not in page.tags and page.texts.count(MARKUP) == 3


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"trouble": State.STABLE}, "Stable throughout 4.0 s"),
        ({"trouble": State.FAULT}, "No trustworthy signal for 0.5 s"),
        ({"updates": 0}, "No cutting was detected"),
    ],
)
def test_only_a_cut_that_was_heard_throughout_is_called_stable(tmp_path, options, verdict):
    text = Page(report_html(write_sample_run(tmp_path, **options))).text
    assert verdict in text and ("Stable throughout" in text) == ("Stable" in verdict)
