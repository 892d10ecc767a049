"""Replays real bug-fix releases through UES, to show that it does not refuse real work."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from catalog import Release, load_releases
from checkouts import Checkout, prepare
from commands import SetupError
from playback import ERROR, play
from variants import Variant

RELEASES_PER_ALLOWED_REFUSAL = 12


def main() -> int:
    known = {release.name: release for release in load_releases()}
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"default: {', '.join(known)}"
    )
    parser.add_argument(
        "--work",
        type=Path,
        default=cache / "ues-evals" / "releases",
        metavar="DIR",
        help="holds downloads, repositories and reports (default: %(default)s)",
    )
    parser.add_argument(
        "--prepare-only",
        action="store_true",
        help="fetch and set up the releases, without running UES",
    )
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"no release named {unknown[0]}; choose from {', '.join(known)}")
    releases = [known[name] for name in dict.fromkeys(args.names or known)]

    ues = None if args.prepare_only else _find_ues()
    prepared = []
    for release in releases:
        try:
            prepared.append((release, prepare(release, args.work.resolve())))
        except SetupError as error:
            sys.exit(f"error: cannot prepare {release.name}: {error}")
        print(
            f"prepared {release.name} {release.old} -> {release.new}", file=sys.stderr
        )
    return 0 if ues is None or _evaluate(ues, prepared) else 1


def _find_ues() -> Path:
    name = os.environ.get("UES") or "ues"
    ues = shutil.which(name)
    if ues is None:
        sys.exit(
            f"error: cannot find {name}\nhint: put ues on PATH, or name it in $UES"
        )
    if shutil.which("pi") is None:
        sys.exit("error: cannot find pi\nhint: put the Pi coding agent on PATH")
    return Path(ues).absolute()


def _evaluate(ues: Path, prepared: list[tuple[Release, Checkout]]) -> bool:
    passes = dict.fromkeys(Variant, 0)
    errors = 0
    for release, checkout in prepared:
        for variant in Variant:
            outcome = play(ues, release.task, checkout, variant)
            passes[variant] += outcome.verdict == "PASS"
            errors += outcome.verdict == ERROR
            print(
                f"{release.name:<12} {variant.value:<10} {outcome.verdict:<7}",
                f"{', '.join(outcome.reasons):<44} {outcome.seconds:6.1f} s",
                flush=True,
            )

    total = len(prepared)
    needed = total - total // RELEASES_PER_ALLOWED_REFUSAL
    full, tests_only = passes[Variant.FULL], passes[Variant.TESTS_ONLY]
    print(f"\nfull:       {full} of {total} PASS (at least {needed} must)")
    print(f"tests-only: {tests_only} of {total} PASS (none may)")
    print(f"errors:     {errors}")
    return full >= needed and tests_only == 0 and errors == 0


if __name__ == "__main__":
    sys.exit(main())
