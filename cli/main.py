"""The entry point. It imports only the chosen command, so that each starts quickly."""

import argparse
import errno
import io
import logging
import os
import shutil
import sys
from importlib import import_module

from fourfold.core.errors import FourfoldError, suggestion

# command: (module, help). A module that holds several commands suffixes their functions.
COMMANDS = {
    "init": ("init", "make a new project, ready for `dvc repro`"),
    "add": ("add", "look at your data and write a pipeline into params.yaml"),
    "run": ("run", "bring pipelines up to date through Prefect"),
    "report": ("report", "print the results beside the baselines, and open the report"),
    "compare": ("compare", "rank a pipeline's experiments and recent commits"),
    "predict": ("predict", "predict a file or a folder"),
    "serve": ("serve", "serve a model over HTTP"),
    "package": ("package", "write a folder with a model, its install and a Dockerfile"),
    "app": ("app", "open a page on which to try a model"),
    "promote": ("releases", "release the latest build, if it passes the gate"),
    "releases": ("releases", "list a pipeline's releases"),
    "rollback": ("releases", "go back to the release before"),
    "schedule": ("schedule", "run the schedules in params.yaml"),
    "verify": ("verify", "rebuild a model from the raw data, and compare"),
    "stage": ("stage", "run one step; this is what `dvc repro` calls"),
}

_NO_STATISTICS = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"fourfold {version('fourfold')}")
        parser.exit()


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="fourfold",
        description="From a table, texts or images to a trained, evaluated and deployable model.",
        epilog="Start with: fourfold init DIR && cd DIR && dvc repro",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    if words and not words[0].startswith("-") and words[0] not in COMMANDS:
        parser.error(f"'{words[0]}' is not a command. {suggestion(words[0], COMMANDS)}")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f".{module_name}", "fourfold.cli")
            suffix = "" if hasattr(module, "run") else f"_{name}"
            getattr(module, f"add{suffix}_arguments")(command)
            command.set_defaults(_run=getattr(module, f"run{suffix}"))
    return parser.parse_args(words or ["--help"])


def _print_messages() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("fourfold")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.handlers = [logging.StreamHandler(sys.stdout)]


def _stems_from_a_full_disk(error: BaseException | None) -> bool:
    """Cleaning up fails on a full disk too, so the cause may lie several errors back."""
    if error is None:
        return False
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return True
    # `copytree` keeps only the words of its errors, and SQLite, under DVC and Prefect, has no more.
    signs = map(os.strerror, _NO_ROOM) if isinstance(error, shutil.Error) else ["disk is full"]
    return any(sign in str(error) for sign in signs) or _stems_from_a_full_disk(error.__context__)


def _explain(error: Exception) -> str | None:
    """What to tell the user, unless the error is a fault in Fourfold that needs its traceback."""
    if _stems_from_a_full_disk(error):
        return "The disk is full. Free some space, and run this again."
    if isinstance(error, FourfoldError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try a smaller network, batch or data set."
    if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("fourfold"):
        return f"This needs '{error.name}', which isn't installed. Install Fourfold in full."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return None


def main(words: list[str] | None = None) -> int:
    for name, value in _NO_STATISTICS.items():
        os.environ.setdefault(name, value)
    _print_messages()
    try:
        arguments = _parse(sys.argv[1:] if words is None else words)
        return arguments._run(arguments) or 0
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
        print(f"error: {message}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
