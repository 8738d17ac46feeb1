"""Puts together what an installer holds: Python, the libraries and Wallwatch, for Linux or for Windows.

Everything is fetched through pip and micromamba as they are configured, and nothing of the target is run.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import licences
import pruning

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
PYTHON = "3.11"
MOST_MB = 350  # For the CPU build.
SOURCES = ("engine", "gui", "resources", "pyproject.toml", "README.md", "LICENSE")
RECIPE = (HERE / "constraints.txt", HERE / "pruning.py", HERE / "licences.py")


@dataclass(frozen=True)
class System:
    conda: str
    wheels: tuple[str, ...]
    markers: dict[str, str]
    site_packages: str
    cpu_torch: str
    cuda_torch: str  # PyPI has CUDA for Linux and none for Windows. PyTorch's own index has the rest.


LINUX = System(
    "linux-64",
    # Debian 12 has glibc 2.36.
    (*(f"manylinux_2_{minor}_x86_64" for minor in range(36, 16, -1)), "manylinux2014_x86_64"),
    {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "platform_machine": "x86_64"},
    f"lib/python{PYTHON}/site-packages",
    cpu_torch="=={}+cpu",
    cuda_torch="==={}",
)
WINDOWS = System(
    "win-64",
    ("win_amd64",),
    {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt", "platform_machine": "AMD64"},
    "Lib/site-packages",
    cpu_torch="==={}",
    cuda_torch="=={}+cu130",
)


def parse_options(description: str | None, *tools: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cuda", action="store_true", help="hold torch's CUDA build, of several GB")
    parser.add_argument("--torch-index", metavar="URL", help="take torch from here")
    parser.add_argument("--work", type=Path, default=ROOT / "build", metavar="DIR", help="kept for the next build")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", metavar="DIR")
    options = parser.parse_args()
    if missing := [tool for tool in ("micromamba", *tools) if not shutil.which(tool)]:
        parser.error(f"{' and '.join(missing)} must be installed first. See docs/install.md.")
    options.work, options.out = options.work.resolve(), options.out.resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    return options


def run(*command: str | Path) -> None:
    if subprocess.call(command):
        sys.exit(f"The build stopped, because this failed: {' '.join(map(str, command))}")


def assemble(system: System, prefix: Path, installed_at: str, options: argparse.Namespace) -> str:
    """Fills `prefix`, and returns Wallwatch's version. The libraries stay from the last build, if they are the same."""
    site = prefix / system.site_packages
    wheel = _build_wheel(options.work)
    recipe = b"".join(path.read_bytes() for path in RECIPE) + repr((_requirements(), options.cuda)).encode()
    stamp = options.work / f"{system.conda}.stamp"
    digest = hashlib.sha256(recipe).hexdigest()
    if not (site.exists() and stamp.exists() and stamp.read_text("ascii") == digest):
        stamp.unlink(missing_ok=True)
        _install_python(system, prefix, options.work, "--relocate-prefix", installed_at if system is LINUX else prefix)
        records = [json.loads(path.read_bytes()) for path in sorted((prefix / "conda-meta").glob("*.json"))]
        kept = pruning.prune_python(prefix, records)
        _install_libraries(system, site, options)
        licences.write(prefix / licences.FILE, kept, site)
        pruning.prune_libraries(site)
        pruning.remove_empty_folders(prefix)
        _compile(prefix, prefix, installed_at, options.work)
        stamp.write_text(digest, "ascii")
    own = [site / name for name in ("engine", "gui", "resources")]
    pruning.remove(*own, *site.glob("wallwatch-*.dist-info"))
    _pip_install(system, site, wheel)
    pruning.remove(*site.glob("wallwatch-*.dist-info/direct_url.json"))  # It names the builder's folder.
    for package in own:
        _compile(package, prefix, installed_at, options.work)
    return wheel.name.split("-")[1]


def report(installer: Path, *, cuda: bool) -> None:
    size_mb = installer.stat().st_size / 1e6
    print(f"Built {installer}, {size_mb:.0f} MB")
    if size_mb > MOST_MB and not cuda:
        sys.exit(f"That is over the limit of {MOST_MB} MB.")


def _build_wheel(work: Path) -> Path:
    """From a copy, since setuptools would pack whatever an earlier build left in the checkout."""
    source = work / "source"
    pruning.remove(source)
    source.mkdir(parents=True)
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", source, source)
    return next(source.glob("*.whl"))


def _install_python(system: System, prefix: Path, work: Path, *more: str | Path) -> None:
    pruning.remove(prefix)
    run(
        *("micromamba", "create", "--yes", "--quiet", "--copy", "--no-pyc", "--root-prefix", work / "conda"),
        *("--override-channels", "--channel", "conda-forge", "--platform", system.conda, "--prefix", prefix),
        *(*more, f"python={PYTHON}"),
    )


def _requirements() -> list[Requirement]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [Requirement(text) for text in (*project["dependencies"], *project["optional-dependencies"]["ni"])]


def _install_libraries(system: System, site: Path, options: argparse.Namespace) -> None:
    """pip reads requirements' markers for the system that it runs on, so they are followed here, level by level."""
    asked = _requirements()
    (pin,) = next(requirement.specifier for requirement in asked if requirement.name == "torch")
    torch = "torch" + (system.cuda_torch if options.cuda else system.cpu_torch).format(pin.version)
    if not options.torch_index and "+" in torch:
        print(f"Fetching {torch}. If pip does not find it, pass --torch-index.", flush=True)
    _pip_install(system, site, torch, *(("--index-url", options.torch_index) if options.torch_index else ()))
    while missing := unmet(asked, site, system):
        _pip_install(system, site, *missing)
        if left := set(missing) & set(unmet(asked, site, system)):
            sys.exit(f"pip did not install {', '.join(left)}.")


def unmet(asked: list[Requirement], site: Path, system: System) -> list[str]:
    """What `site` lacks of these requirements and of all that they require in turn. A wrong version ends the build."""
    present = {canonicalize_name(found.name): found for found in distributions(path=[str(site)])}
    markers = {**system.markers, "python_version": PYTHON, "python_full_version": f"{PYTHON}.9"}
    missing, seen, waiting = [], set(), list(asked)
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if name not in present:
            missing.append(f"{name}{requirement.specifier}")
            continue
        if not requirement.specifier.contains(present[name].version, prereleases=True):
            sys.exit(f"{requirement} is needed, but {present[name].version} was installed. Mend constraints.txt.")
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, present[name].requires or ())
                waiting += [n for n in needs if n.marker is None or n.marker.evaluate({**markers, "extra": extra})]
    return sorted(set(missing))


def _pip_install(system: System, site: Path, *arguments: str | Path) -> None:
    """pip's --target does not merge folders, and NVIDIA's wheels share one."""
    staging = site.with_name("staging")
    run(
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"),
        *("--python-version", PYTHON, *(f"--platform={tag}" for tag in system.wheels), "--root-user-action=ignore"),
        *("--constraint", HERE / "constraints.txt", "--target", staging, *arguments),
    )
    pruning.remove(staging / "bin")  # Launchers for the builder's Python.
    shutil.copytree(staging, site, dirs_exist_ok=True, copy_function=shutil.move)
    pruning.remove(staging)


def _compile(folder: Path, prefix: Path, installed_at: str, work: Path) -> None:
    """Users cannot write bytecode into the install folder. It is not tied to file times, which installers change."""
    python = work / "python" / "bin" / "python"
    if not python.exists():
        _install_python(LINUX, work / "python", work)
    # A library may hold files for other Pythons, which do not compile and are never imported.
    command = [python, "-m", "compileall", "-qq", "-f", "--invalidation-mode", "unchecked-hash"]
    subprocess.call([*command, "-x", pruning.NOT_COMPILED, "-s", prefix, "-p", installed_at, folder])
