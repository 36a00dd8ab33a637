"""Every timing of docs/speed.md, each part in a fresh process.

    ./run python -m benchmarks.speed [PART ...] [--models DIR]

It needs `metr-la` and `pems-bay-16`. DIR holds the METR-LA folders of `mtp` and `gradient-boosting`, which are
fitted there if they are absent.
"""

import argparse
import subprocess
import sys

PARTS = {
    "series": "peers melbourne --seeds 3",
    "more-series": "peers dodgerloop-day --seeds 2 --tenfold",
    "congestion": "score_speeds",
    "server": "serve",
    "frames": "frames",
    "label": "label",
    "commands": "commands",
    "stages": "stages",
}
WITH_MODELS = ("congestion", "server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--models", metavar="DIR")
    arguments = parser.parse_args()
    if strangers := set(arguments.parts) - PARTS.keys():
        parser.error(f"unknown part {min(strangers)}")
    failed = []
    for part in arguments.parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        models = ["--models", arguments.models] if arguments.models and part in WITH_MODELS else []
        if subprocess.run([sys.executable, "-m", *f"benchmarks.{PARTS[part]}".split(), *models]).returncode:
            failed.append(part)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
