import csv

import numpy as np
import pytest
import pyuff

from engine.errors import WallwatchError
from engine.formats import open_recording
from engine.runs.export_tables import TABLES, export_table
from engine.runs.export_uff import export_modes, export_signals
from tests.sample_run import MARKUP, RATE_HZ, SIGNAL, write_sample_run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_sample_run(tmp_path_factory.mktemp("export"))


def exported(run, name, folder):
    export_table(run, name, folder / "table.csv")
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_passes_come_with_the_modes_at_their_end(run, tmp_path):
    rows = [
        (row["pass"], row["mode"], row["frequency_hz"], row["chatter_s"]) for row in exported(run, "passes", tmp_path)
    ]
    assert rows == [
        ("1", "1", "2030", "0"),
        ("1", "2", "3100", "0"),
        ("2", "1", "2060", "0.5"),
        ("2", "2", "3100", "0.5"),
    ]


def test_a_note_is_never_a_formula(run, tmp_path):
    markup, formula = (row["text"] for row in exported(run, "events", tmp_path))
    assert markup == MARKUP and formula.startswith("'=HYPERLINK")


def test_every_table_is_written_also_for_a_run_without_updates(run, tmp_path):
    empty = write_sample_run(tmp_path, updates=0)
    assert [len(exported(run, name, tmp_path)) for name in TABLES] == [4, 120, 60, 1, 1, 2, 1]
    assert [len(exported(empty, name, tmp_path)) for name in TABLES] == [0, 0, 0, 0, 1, 2, 1]
    with pytest.raises(WallwatchError, match="no modes"):
        export_modes(empty, tmp_path / "modes.uff")


def test_signals_are_the_sensors_samples_in_si_units(run, tmp_path):
    export_signals(run, tmp_path / "signals.uff", start_s=1, end_s=2.5)
    recording = open_recording(tmp_path / "signals.uff")
    assert (recording.rate_hz, recording.channels[0].unit) == (RATE_HZ, "m/s2")
    assert np.array_equal(recording.read()[:, 0], 500 * SIGNAL[RATE_HZ : int(2.5 * RATE_HZ), 1])
    with pytest.raises(WallwatchError, match="lasts 6 s"):
        export_signals(run, tmp_path / "signals.uff", start_s=7)


def test_modes_carry_frequency_damping_and_the_shape_along_the_path(run, tmp_path):
    export_modes(run, tmp_path / "modes.uff")
    nodes, *modes = pyuff.UFF(str(tmp_path / "modes.uff")).read_sets()
    assert [(m["load_case"], m["mode_n"], m["freq"], m["modal_damp_vis"]) for m in modes] == [
        (1, 1, 2030, 0.02),
        (1, 2, 3100, 0.01),
        (2, 1, 2060, 0.02),
        (2, 2, 3100, 0.01),
    ]
    x_m = np.array(nodes["x"])[modes[2]["node_nums"].astype(int) - 1]
    np.testing.assert_allclose(modes[2]["r3"], 3 + x_m / 0.1, rtol=1e-5)
    assert len(x_m) == 20 and modes[1]["modal_m"] == 0
