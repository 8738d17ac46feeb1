"""What all commands share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer
from typer.testing import CliRunner

from engine import __version__, cli, logs
from tests.short_cut import WALLWATCH


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False)


def test_the_version_comes_without_any_slow_library():
    code = "import atexit, sys; atexit.register(lambda: print({'numpy', 'torch', 'pydantic'} & set(sys.modules)));"
    assert python(code + WALLWATCH[-1], "--version").stdout == f"Wallwatch {__version__}\nset()\n"


def test_an_unexpected_error_goes_to_the_log_and_the_message_says_where():
    result = python("from engine import cli; cli.app = lambda: 1 / 0; cli.main()")
    assert result.returncode == 1
    assert str(logs.log_path()) in result.stderr and "Traceback" not in result.stderr
    assert "ZeroDivisionError" in logs.log_path().read_text("utf-8")


def test_a_name_that_the_code_page_lacks_can_be_printed(tmp_path):
    soundfile.write(path := tmp_path / "壁.wav", np.sin(np.arange(8000)) / 2, 8000)
    settings = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = subprocess.run([*WALLWATCH, "info", path], capture_output=True, env=settings, check=False)
    assert result.returncode == 0 and rb"\u58c1.wav" in result.stdout


def test_an_unused_card_is_pointed_out_only_by_commands_that_run_the_model(monkeypatch):
    monkeypatch.setattr(cli, "unused_card_notice", lambda: "The card idles.")
    said = {name: "The card idles." in CliRunner().invoke(cli.app, [name]).stderr for name in ("analyze", "info")}
    assert said == {"analyze": True, "info": False}


@pytest.mark.parametrize(("name", "command"), typer.main.get_command(cli.app).commands.items())
def test_the_manual_names_every_command_and_option(name, command):
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")
    options = [option for parameter in command.params for option in parameter.opts if option.startswith("--")]
    assert f"wallwatch {name}" in manual
    assert [option for option in options if option not in manual] == []
