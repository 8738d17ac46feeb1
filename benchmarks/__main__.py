"""Runs the benchmarks one after another, and prints their tables.

python -m benchmarks [FOLDER] [--long]

FOLDER holds cuts with their truth, as `wallwatch simulate` writes them. Without it they are simulated. The peers need
the `benchmark` extra, and the window a display. `--long` adds those that take ten minutes or more each.
"""

import argparse
import subprocess
import sys
import tempfile

ON_CUTS = ("accuracy", "accuracy --no-wall", "ablation", "peer", "states")
OTHERS = (
    "sampler own",
    "sampler peers",
    "tap",
    "force",
    "lobes",
    "formats",
    "replay commands",
    "replay many",
    "window start live small",
)
LONG = ("replay length", "window shift large", "closed_loop", "job_training", "losses", "soak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--long", action="store_true")
    options, failed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as cache:
        cuts = [options.folder] if options.folder else ["--cache", cache]
        for name in (*ON_CUTS, *OTHERS, *LONG * options.long):
            module, *arguments = name.split()
            print(f"\n## {name}\n", flush=True)
            command = [sys.executable, "-m", f"benchmarks.{module}", *arguments, *cuts * (name in ON_CUTS)]
            if subprocess.run(command, check=False).returncode:
                failed.append(name)
    sys.exit(f"These failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
