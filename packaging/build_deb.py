"""Builds the Debian package. It installs into /opt/wallwatch."""

import os
import shutil
from pathlib import Path

import debian_packages
import licences
import payload
import pruning
from payload import HERE, ROOT

PREFIX = "opt/wallwatch"
BASE = ("libc6 (>= 2.34)", "libgcc-s1", "libstdc++6", "zlib1g")
# Their symbol tables come to over 100 MB.
STRIPPED = (
    f"bin/python{payload.PYTHON}",
    f"{payload.LINUX.site_packages}/torch/lib/libtorch_cpu.so",
    f"{payload.LINUX.site_packages}/torch/lib/libtorch_python.so",
    f"{payload.LINUX.site_packages}/llvmlite/binding/libllvmlite.so",
)
COMMANDS = {"wallwatch": "engine.cli", "wallwatch-gui": "gui.app"}
# -I keeps the user's own Python packages, and the current folder, out of the program. -B keeps root from writing
# bytecode that dpkg would not remove.
LAUNCHER = f"""\
#!/{PREFIX}/bin/python -IB
import sys

from {{module}} import main

if __name__ == "__main__":
    sys.exit(main())
"""
CONTROL = """\
Package: wallwatch
Version: {version}
Architecture: amd64
Maintainer: Wallwatch project
Section: science
Priority: optional
Installed-Size: {size_kib}
Depends: {depends}
Description: Follows the frequency and damping of a thin wall while it is milled
 Listens with one sensor and reports the wall's modes, whether the cut is
 stable, and which spindle speed to use. Holds its own Python and libraries.
"""


def main() -> None:
    options = payload.parse_options(__doc__, "dpkg-deb", "strip")
    os.umask(0o022)
    tree = options.work / "deb"
    version = payload.assemble(payload.LINUX, tree / PREFIX, f"/{PREFIX}", options) + "+cuda" * options.cuda
    payload.run("strip", "--strip-unneeded", *(tree / PREFIX / name for name in STRIPPED))
    pruning.remove(tree / "usr", tree / "DEBIAN")
    for command, module in COMMANDS.items():
        _write(tree / "usr/bin" / command, LAUNCHER.format(module=module).encode(), 0o755)
    for source, target in {
        HERE / "debian/wallwatch.desktop": "usr/share/applications/wallwatch.desktop",
        ROOT / "resources/icon.svg": "usr/share/icons/hicolor/scalable/apps/wallwatch.svg",
        ROOT / "LICENSE": "usr/share/doc/wallwatch/copyright",
        ROOT / "README.md": "usr/share/doc/wallwatch/README.md",
    }.items():
        _write(tree / target, source.read_bytes(), 0o644)
    docs = tree / "usr/share/doc/wallwatch"
    shutil.copytree(ROOT / "docs", docs / "docs", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    (docs / licences.FILE).symlink_to(f"/{PREFIX}/{licences.FILE}")
    control = CONTROL.format(
        version=version,
        size_kib=sum(path.lstat().st_size for path in tree.rglob("*")) // 1024,
        depends=", ".join((*BASE, *debian_packages.WINDOW, *debian_packages.SOUND)),
    )
    _write(tree / "DEBIAN/control", control.encode(), 0o644)
    for script in ("postinst", "prerm"):
        _write(tree / "DEBIAN" / script, (HERE / "debian" / script).read_bytes(), 0o755)
    payload.run("chmod", "-R", "u+w,go-w,a+rX", tree)
    package = options.out / f"wallwatch_{version}_amd64.deb"
    payload.run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z9", "--build", tree, package)
    payload.report(package, cuda=options.cuda)


def _write(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(mode)


if __name__ == "__main__":
    main()
