"""The `copulf` command."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from copulf import __version__
from copulf.core.errors import CopulfError
from copulf.core.files import require_writable
from copulf.core.paths import SNAKEFILE

DEFAULT_CONFIG = Path("copulf.yaml")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="copulf",
        description="From survey catalogues to joint luminosity and mass functions.",
        epilog=f"check and run read ./{DEFAULT_CONFIG} when it exists and no config file or analysis is named.",
    )
    parser.add_argument("--version", action="version", version=f"copulf {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", help="write a commented config, and a simulated catalogue for it")
    init.add_argument("path", nargs="?", type=Path, default=Path(), help="a folder, or the config's own name")
    check = commands.add_parser("check", help="validate a config and its data, and show what was understood")
    check.add_argument("files", nargs="*", type=Path, metavar="CONFIG")
    check.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[], metavar="CONFIG")
    check.add_argument("--config", "-C", nargs="+", default=[], metavar="KEY=VALUE")
    commands.add_parser("run", add_help=False, help="run the workflow here; takes Snakemake's arguments")
    return parser


def _uses_default_config(arguments: list[str]) -> bool:
    named = any(
        argument.startswith(("--configfile", "analysis=", "--config=analysis=")) for argument in arguments
    )
    return DEFAULT_CONFIG.exists() and not named


def _init(path: Path) -> None:
    from copulf.pipeline.commands.init import initialise

    config, catalogue = initialise(path if path.suffix in (".yaml", ".yml") else path / DEFAULT_CONFIG)
    option = "" if config == DEFAULT_CONFIG else f" --configfile {shlex.quote(str(config))}"
    print(f"Wrote {config} and {catalogue}.\nNext: copulf check{option}, then copulf run{option}")


def _check(files: list[Path], assignments: list[str]) -> None:
    from copulf.pipeline.configuration.analysis import load_analysis
    from copulf.pipeline.configuration.user_config import read_config

    if not files and _uses_default_config(assignments):
        files = [DEFAULT_CONFIG]
    analysis = load_analysis(read_config(files, assignments), files)
    # After the config is known to be sound, so that a mistake in it is told at once.
    from copulf.pipeline.commands.check import check

    for ledger in check(analysis):
        print(ledger, end="\n\n", flush=True)
    print(f"No mistakes found in the analysis '{analysis.name}'.", flush=True)


def _run(arguments: list[str]) -> None:
    # Snakemake writes its own records before it reads the Snakefile.
    place = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    place.add_argument("--directory", "-d", type=Path, default=Path())
    if not {"-h", "--help", "-v", "--version"} & set(arguments):
        require_writable(place.parse_known_args(arguments)[0].directory / ".snakemake")
    if _uses_default_config(arguments):
        arguments = [*arguments, "--configfile", str(DEFAULT_CONFIG)]
    os.execv(
        sys.executable, [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(SNAKEFILE), *arguments]
    )


def main() -> int:
    try:
        if sys.argv[1:2] == ["run"]:
            _run(sys.argv[2:])
        options = _parser().parse_args()
        if options.command == "init":
            _init(options.path)
        else:
            _check([*options.files, *options.configfile], options.config)
    except CopulfError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would otherwise complain as it flushes the rest.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0
