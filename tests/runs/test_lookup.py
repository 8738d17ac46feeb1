from hypothesis import given, settings
from hypothesis import strategies as st

from engine.runs.lookup import rows_at


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.text("a,é ", max_size=30), max_size=3), max_size=12), st.sampled_from(["", "1.", '9,"ha']))
def test_bisection_finds_what_a_scan_finds(tmp_path_factory, texts, unfinished):
    path = tmp_path_factory.getbasetemp() / "lookup.csv"
    lines = [f'{index / 10:g},"{text}"\n' for index, each in enumerate(texts, 1) for text in each]
    path.write_bytes("".join(["time_s,text\n", *lines, unfinished]).encode())
    for index, each in enumerate([[], *texts, []]):
        assert [row["text"] for row in rows_at(path, index * 0.1)] == each
