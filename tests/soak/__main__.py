"""Parses the arguments, and keeps the scratch folder of a run that fails."""

import argparse
import random
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from . import cluster_upgrade, crashes, long_run, upgrade
from .nemesis import run as nemesis
from .pager import run as pager


def rounds(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of rounds, such as 200")
    return int(text)


def seconds(text: str) -> int:
    if not re.fullmatch(r"(\d+[hms])+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a duration, such as 90s, 20m or 1h30m")
    total = sum(int(number) * {"h": 3600, "m": 60, "s": 1}[unit] for number, unit in re.findall(r"(\d+)(\w)", text))
    if total < long_run.SHORTEST:
        raise argparse.ArgumentTypeError(f"'{text}' is too short; the least is {long_run.SHORTEST}s")
    return total


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak")
    commands = parser.add_subparsers(required=True)
    for name, run, argument in [
        ("crashes", crashes.run, {"metavar": "ROUNDS", "type": rounds, "nargs": "?", "default": 200}),
        ("long", long_run.run, {"metavar": "DURATION", "type": seconds, "nargs": "?", "default": 3600}),
        ("pager", pager.run, {"metavar": "DURATION", "type": seconds, "nargs": "?", "default": 1800}),
        ("nemesis", nemesis.run, {"metavar": "DURATION", "type": seconds, "nargs": "?", "default": 1800}),
        ("upgrade", upgrade.run, {"metavar": "BINARY|ARCHIVE", "type": lambda text: Path(text).resolve()}),
    ]:
        command = commands.add_parser(name)
        command.add_argument("argument", **argument)
        command.set_defaults(run=run)
    commands.choices["pager"].add_argument("--seed", type=int, default=1, help="of the alerts and the faults")
    commands.choices["nemesis"].add_argument("--seed", type=int, default=random.randrange(10**6), help="of the faults")
    commands.choices["upgrade"].add_argument("--save", type=Path, metavar="ARCHIVE", help="keep a folder of BINARY")
    commands.choices["upgrade"].add_argument("--cluster", action="store_const", dest="run", const=cluster_upgrade.run)
    commands.choices["upgrade"].set_defaults(run=upgrade.run)
    options = vars(parser.parse_args())
    run, argument = options.pop("run"), options.pop("argument")

    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is ended too
    folder = Path(tempfile.mkdtemp(prefix="tocsin-soak-"))
    try:
        run(folder, argument, **options)
    except BaseException:
        print(f"FAILED. The data and the server's log are kept in {folder}", file=sys.stderr)
        raise
    shutil.rmtree(folder)
    print("PASSED")


main()
