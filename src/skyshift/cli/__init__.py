"""The `skyshift` command. Each module here parses, calls the function of its name, and prints."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from skyshift.errors import SkyshiftError

COMMANDS = (
    "demo", "inspect", "convert", "chip", "train", "adapt", "detect", "evaluate", "gap", "suggest",
    "compare", "render", "generate", "export", "profile",
)  # fmt: skip


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        _spare_collections()
    app = typer.Typer(
        help="Make an aerial object detector work where it was not trained.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_own_options)
    for name in COMMANDS:
        command = import_module(f"skyshift.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    try:
        app(arguments, prog_name="skyshift")
    except (SkyshiftError, OSError, ModuleNotFoundError) as error:
        # The light install for drones leaves out what training needs.
        mend = ". In the skyshift folder, run: pip install ." * isinstance(error, ImportError)
        print(f"error: {error}{mend}", file=sys.stderr)
        sys.exit(2)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"skyshift {version('skyshift')}")
        raise typer.Exit


def _own_options(
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def _spare_collections() -> None:
    """Searching all of torch's objects for cycles, as they load and at exit, takes over a second.

    Young objects are collected as often as ever, so short-lived garbage does not pile up.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
