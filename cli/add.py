"""`fourfold add`: look at someone's data and write a pipeline for it."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from fourfold.core.errors import FourfoldError, SettingError
from fourfold.params.model import PRESETS, Pretrained

_LISTS = {
    "target": "the column to predict",
    "text": "a text column",
    "image": "a column of image paths",
    "drop": "a column to leave out",
    "keep": "a column to use although a guard objects",
}
_FORECAST_LISTS = {
    "series": "with --forecast, the columns that tell one series from another",
    "known": "with --forecast, columns that are known ahead",
}
# Settings that have an option of their own, or take more than a value.
_OPTIONS = {
    **{f"data.{key}": f"--{key} COLUMN" for key in (*_LISTS, "weight")},
    **{f"forecast.{key}": f"--{key} COLUMN" for key in ("time", *_FORECAST_LISTS)},
    **{f"model.pretrained.{key}": f"--pretrained {key}=ENCODER" for key in Pretrained.model_fields},
    "data.path": "--data PATH",
    "data.task": "--task TASK",
    "data.types": "--set data.types.COLUMN=TYPE",
    "data.derive": "--derive NAME=SQL",
    "data.column_names": "--column-names A,B",
    "forecast.horizon": "--forecast STEPS",
    "split.time": "--time COLUMN",
    "model.kind": "--model KIND",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the new pipeline's name")
    parser.add_argument(
        "--data",
        metavar="PATH",
        required=True,
        help="a table, an .npz, or a folder or .zip of tables, texts or images; on this machine "
        "or at an s3://, gs://, az:// or https:// address; or a database's URL, with --query",
    )
    parser.add_argument("--query", metavar="SQL", help="what to read from the database")
    parser.add_argument(
        "--model",
        choices=PRESETS,
        help="the network family; by default the one that suits the data",
    )
    for key, summary in _LISTS.items():
        parser.add_argument(
            f"--{key}", metavar="COLUMN", action="extend", nargs="+", help=f"{summary}, or several"
        )
    parser.add_argument(
        "--task",
        metavar="[TARGET=]TASK",
        action="append",
        help="classification, regression or tags, for all targets or for one, if not inferred",
    )
    parser.add_argument("--weight", metavar="COLUMN", help="how much each row counts")
    parser.add_argument(
        "--derive",
        metavar="NAME=SQL",
        action="append",
        default=[],
        help="a new column, computed from each row's others, as in 'per_room=price / rooms'",
    )
    parser.add_argument(
        "--forecast", metavar="STEPS", type=int, help="forecast the target so many steps ahead"
    )
    parser.add_argument("--time", metavar="COLUMN", help="the dates or numbers that order the rows")
    for key, summary in _FORECAST_LISTS.items():
        parser.add_argument(f"--{key}", metavar="COLUMN", action="extend", nargs="+", help=summary)
    parser.add_argument(
        "--column-names", metavar="A,B", help="names for the columns of a file with no header"
    )
    parser.add_argument(
        "--pretrained",
        metavar="KIND=ENCODER",
        action="append",
        default=[],
        help="text=ENCODER or image=ENCODER, with a hub name, a folder or none; or just none. By "
        "default, those that suit the data",
    )
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="any other data, split or forecast setting, such as data.sheet=2024",
    )


def run(arguments: Namespace) -> None:
    from fourfold.core.paths import find_root

    from ..tasks.commands.add import add_pipeline
    from ..tasks.machinery.origins import without_addresses

    # DVC writes the command line into its locks, and other runs quote that while they wait.
    sys.argv[:] = without_addresses(sys.argv)
    try:
        settings = _settings(arguments)
        add_pipeline(find_root(), arguments.name, settings, arguments.model, arguments.query)
    except FourfoldError as error:
        keys = error.remedies or ((error.key,) if isinstance(error, SettingError) else ())
        if not (options := [option for key in keys if (option := _option_for(key))]):
            raise
        raise FourfoldError(f"{error}\nWith `fourfold add`, use {' or '.join(options)}.") from None


def _option_for(key: str) -> str | None:
    section, _, name = key.partition(".")
    if option := _OPTIONS.get(key) or _OPTIONS.get(f"{section}.{name.partition('.')[0]}"):
        return option
    return f"--set {key}=VALUE" if section in ("data", "split", "forecast") else None


def _settings(arguments: Namespace) -> dict[str, Any]:
    data: dict[str, Any] = {"path": arguments.data}
    for key in _LISTS:
        if names := getattr(arguments, key):
            data[key] = names if len(names) > 1 else names[0]
    if tasks := dict(each.rpartition("=")[::2] for each in arguments.task or []):
        usual = tasks.pop("", None)
        data["task"] = (
            (dict.fromkeys(arguments.target or [], usual) if usual else {}) | tasks
            if tasks
            else usual
        )
        if sum("=" not in each for each in arguments.task) > 1:
            raise FourfoldError(
                "Give --task once for all targets, or as --task TARGET=TASK for each."
            )
    data |= {"weight": arguments.weight} if arguments.weight else {}
    for assignment in arguments.derive:
        name, _, sql = map(str.strip, assignment.partition("="))
        if not (name and sql):
            raise FourfoldError(f"--derive takes NAME=SQL, but got {assignment!r}.")
        data.setdefault("derive", {})[name] = sql
    if arguments.column_names:
        data["column_names"] = [name.strip() for name in arguments.column_names.split(",")]
    settings: dict[str, Any] = {"data": data, "split": {}, "forecast": _forecast(arguments)}
    if arguments.time and arguments.forecast is None:
        settings["split"]["time"] = arguments.time
    for assignment in arguments.set:
        path, equals, value = assignment.partition("=")
        *outer, key = path.split(".", 2)
        if (
            not equals
            or not outer
            or outer[0] not in settings
            or outer[1:] not in ([], ["types"], ["positive"])
        ):
            raise FourfoldError(
                f"--set takes data.KEY=VALUE, or the like for split and forecast, but got "
                f"{assignment!r}. "
                "Other settings are changed in params.yaml."
            )
        section = settings[outer[0]]
        (section.setdefault(outer[1], {}) if outer[1:] else section)[key] = _value(value)
    return settings | {"pretrained": _encoders(arguments.pretrained)}


def _forecast(arguments: Namespace) -> dict[str, Any]:
    lists = {key: names for key in _FORECAST_LISTS if (names := getattr(arguments, key))}
    if arguments.forecast is None:
        if lists:
            raise FourfoldError(f"--{min(lists)} is for a forecast. Add --forecast STEPS.")
        return {}
    if not (arguments.time and arguments.target):
        raise FourfoldError("--forecast needs --target COLUMN, and --time COLUMN for the dates.")
    return {"time": arguments.time, "horizon": arguments.forecast, **lists}


def _encoders(assignments: list[str]) -> dict[str, str | None]:
    stated: dict[str, str | None] = {}
    for assignment in assignments:
        kind, _, name = assignment.partition("=")
        if assignment == "none":
            stated |= dict.fromkeys(Pretrained.model_fields)
        elif kind in Pretrained.model_fields and name:
            stated[kind] = None if name == "none" else name
        else:
            raise FourfoldError(
                f"--pretrained takes text=ENCODER, image=ENCODER or none, but got {assignment!r}."
            )
    return stated


def _value(text: str) -> Any:
    """As YAML reads it, except for a bare mark such as a separator."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(text) == 1 and not text.isalnum():
        return text
    try:
        return YAML(typ="safe").load(text)
    except YAMLError:
        return text
