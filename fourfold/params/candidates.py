"""A search's candidates: values of the space laid over the user's own settings."""

from typing import Any

from pydantic import ValidationError

from ..core.errors import FourfoldError, SettingError, suggestion
from .encode import EmbedPlan, EncodePlan, EncodeSettings
from .model import CustomSettings, NetworkSettings
from .train import TrainSettings
from .tune import Choices, Range, TuneSettings

# Keyed by `section.setting`, such as `model.units`.
Candidate = dict[str, Any]

LARGEST_GRID = 10_000
_FIXED = {"model.kind", "model.blend", "train.folds", "train.refit", "train.tensorboard"}
_FIXED |= {"model.pretrained", "train.fine_tune", "model.code", "train.loss"}
_OF_NO_TOWER = {"kind", "recipe", "blend", "pretrained"}


class InvalidCandidate(FourfoldError):
    """Holds the rule that a candidate's settings break."""


def space_of(tune: TuneSettings) -> dict[str, Choices]:
    sections = {"model": tune.space.model, "train": tune.space.train}
    return {
        f"{section}.{name}": choices
        for section, settings in sections.items()
        for name, choices in settings.items()
    }


def apply_candidate(
    model: NetworkSettings, train: TrainSettings, candidate: Candidate
) -> tuple[NetworkSettings, TrainSettings]:
    sections = {"model": model.model_dump(), "train": train.model_dump()}
    # Varying the shape must not switch the recipe.
    sections["model"]["recipe"] = "tuned" if model.is_tuned else "plain"
    for key, value in candidate.items():
        section, name, *inner = key.split(".", 2)
        sections[section][name] = sections[section][name] | {inner[0]: value} if inner else value
    if isinstance(sections["model"].get("units"), list) and "model.layers" not in candidate:
        sections["model"]["layers"] = None
    try:
        return type(model)(**sections["model"]), TrainSettings(**sections["train"])
    except ValidationError as error:
        raise InvalidCandidate(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def grid_values(key: str, choices: Choices) -> list[Any]:
    if not isinstance(choices, Range):
        return [value for place, value in enumerate(choices) if value not in choices[:place]]
    whole = isinstance(choices.low, int) and isinstance(choices.high, int)
    step = choices.step or (1 if whole and not choices.log else None)
    if step is None:
        raise SettingError(
            f"tune.space.{key}",
            "is a range with no step, which a grid can't list. "
            "Give a step or a list of values, or set tune.method to random or bayesian.",
        )
    count = int((choices.high - choices.low) / step + 1e-9) + 1
    return [round(choices.low + step * place, 12) for place in range(min(count, LARGEST_GRID + 1))]


def check_space(model: NetworkSettings, train: TrainSettings, tune: TuneSettings) -> None:
    """Refuse a space that names an unknown setting, or a value that its setting can't take."""
    if tune.method == "auto" and space_of(tune):
        raise SettingError(
            "tune.space", "is not used by tune.method: auto. Remove it, or choose another method."
        )
    known = {"model": type(model).model_fields, "train": TrainSettings.model_fields}
    size = 1
    for key, choices in space_of(tune).items():
        section, name = key.split(".", 1)
        where, name = f"tune.space.{key}", "settings" if name.startswith("settings.") else name
        if name not in known[section]:
            raise SettingError(where, f"is not a setting. {suggestion(name, known[section])}")
        if key in _FIXED:
            raise SettingError(where, "can't vary within a search. Use a pipeline for each value.")
        for value in [choices.low, choices.high] if isinstance(choices, Range) else choices:
            try:
                apply_candidate(model, train, {key: value})
            except InvalidCandidate as error:
                raise SettingError(where, f"can't be {value!r}: {error}") from None
        if tune.method == "grid":
            size *= len(grid_values(key, choices))
    if size > LARGEST_GRID:
        raise SettingError(
            "tune.space",
            f"makes a grid of more than {LARGEST_GRID:,} candidates. "
            "List fewer values, or set tune.method to random or bayesian.",
        )


def encode_plan(
    encode: EncodeSettings, model: NetworkSettings, train: TrainSettings, tune: TuneSettings
) -> EncodePlan:
    """Which optional inputs the encoder must make, so that any candidate can be the winner."""
    varied = [
        apply_candidate(model, train, {key: value})[0]
        for key, choices in space_of(tune).items()
        if key in ("model.wide", "model.recipe")
        for value in grid_values(key, choices)
    ]
    return EncodePlan(
        settings=encode,
        crosses=any(m.wants_crosses for m in [model, *varied])
        if encode.crosses is None
        else encode.crosses,
        ngrams=any(m.wants_ngrams for m in [model, *varied])
        if encode.ngrams is None
        else encode.ngrams,
        sequences=model.wants_sequences,
        vectors=bool(model.encoders),
    )


def embed_plan(
    encode: EncodeSettings, model: NetworkSettings, train: TrainSettings, tune: TuneSettings
) -> EmbedPlan | None:
    if not model.encoders:
        return None
    is_shaped = tune.is_search or set(model.stated()) - _OF_NO_TOWER
    is_asked_for = {
        "text": model.needs != "text" or is_shaped or encode.vocabulary or encode.max_length,
        "image": (model.needs == "image" and is_shaped) or tune.is_search or train.augment,
    }
    is_open = model.is_tuned and not isinstance(model, CustomSettings)
    optional = [kind for kind in model.encoders if is_open and not is_asked_for[kind]]
    tuning = {"fine_tune": True, "seed": train.seed, "keeps_frozen": tune.is_search}
    return EmbedPlan(
        encoders=model.encoders, optional_towers=optional, **tuning if train.fine_tune else {}
    )
