import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from engine.cli import app
from engine.errors import WallwatchError
from tests.sample_run import SIGNAL, write_sample_run


def wallwatch(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_info_lists_channels_without_the_time_column(tmp_path):
    (tmp_path / "cut.csv").write_text("x (g),Time (ms),y\n3,0,1\n-3,1,nan\n3,2,1\n-3,3,1\n")
    facts = json.loads(wallwatch("info", tmp_path / "cut.csv", "--json"))
    assert (facts["rate_hz"], facts["samples"]) == (1000, 4)
    assert [(c["name"], c["unit"], c["rms"], c["missing"]) for c in facts["channels"]] == [
        ("x", "g", 3, 0),
        ("y", "", 1, 1),
    ]
    assert "rms 3 g" in wallwatch("info", tmp_path / "cut.csv")


def test_info_takes_a_run_and_loads_no_heavy_library(tmp_path):
    run = write_sample_run(tmp_path)
    script = (
        "import sys; from engine.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "assert not {'torch', 'numba', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "info", run.folder, "--json"], capture_output=True, check=True
    )
    assert json.loads(result.stdout)["samples"] == len(SIGNAL)


def test_report_and_export_replace_a_named_file_only_when_asked(tmp_path):
    run = write_sample_run(tmp_path)
    wallwatch("report", run.folder)
    assert "Chatter for 0.5 s" in (run.folder / "report.html").read_text(encoding="utf-8")
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(WallwatchError, match="--overwrite"):
        wallwatch("export", run.folder, "alarms", "--out", tmp_path / "mine.csv")
    assert (tmp_path / "mine.csv").read_text() == "mine"
    wallwatch("export", run.folder, "alarms", "--out", tmp_path / "mine.csv", "--overwrite")
    assert "It rings" in (tmp_path / "mine.csv").read_text(encoding="utf-8")
