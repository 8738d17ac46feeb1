"""Gathers the licences of everything that an installer holds into one file."""

import re
import sys
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

FILE = "THIRD-PARTY-LICENCES.txt"
LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice|copyright", re.IGNORECASE)
COMMON = Path("/usr/share/common-licenses")
HEAD = """\
Wallwatch is distributed with the software below, each under its own terms.

Qt, PySide6 and Shiboken (LGPL 3), libsndfile, soxr and npTDMS (LGPL) are unmodified and lie in separate files in
this folder, which you may replace. Their sources are at https://download.qt.io/official_releases/,
https://github.com/libsndfile/libsndfile and https://pypi.org. The code of others within Qt is listed at
https://doc.qt.io/qt-6/licenses-used-in-qt.html.
"""
# For packages that name their licence and do not hold its text.
TEXTS = {"LGPL-3": ("LGPL-3", "GPL-3"), "GPL-3": ("GPL-3",), "Apache": ("Apache-2.0",)}
PUBLIC_DOMAIN = ("blessing", "LicenseRef-Public-Domain")


def write(path: Path, conda_records: list[dict], site: Path) -> None:
    sections = [HEAD]
    for record in conda_records:
        folder = Path(record["extracted_package_dir"])
        if record["files"] and record["license"] not in PUBLIC_DOMAIN:
            files = sorted(folder.glob("info/licenses/**/*"))
            sections.append(_section(record["name"], record["version"], record["license"], files))
    for found in sorted(distributions(path=[str(site)]), key=lambda found: found.name.lower()):
        files = [site / file for file in found.files or () if _is_licence(file.as_posix())]
        sections.append(_section(found.name, found.version, _named_licence(found), files))
    path.write_text("\n".join(sections), "utf-8")


def _is_licence(name: str) -> bool:
    return bool(LICENCE_NAME.search(name)) and not name.endswith((".py", ".pyi", ".json"))


def _named_licence(found: Distribution) -> str:
    stated = found.metadata.get("License-Expression") or found.metadata.get("License") or ""
    return stated if len(stated.splitlines()) == 1 else "see below"


def _section(name: str, version: str, licence: str, files: Iterable[Path]) -> str:
    files = [file for file in files if file.is_file()]
    files = files or [COMMON / text for text in next((texts for key, texts in TEXTS.items() if key in licence), ())]
    if not files:
        sys.exit(f"{name} ({licence}) comes without its licence's text. Name one in packaging/licences.py.")
    texts = dict.fromkeys(file.read_text("utf-8", errors="replace").strip() for file in files)
    return f"{'=' * 79}\n{name} {version}: {licence}\n{'=' * 79}\n\n" + f"\n\n{'-' * 79}\n\n".join(texts) + "\n"
