"""What all sections of `params.yaml` share."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ..core.errors import SettingError, suggestion

T = TypeVar("T")


class Section(BaseModel):
    """A setting's docstring is its description in the JSON Schema and the manual."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    def stated(self) -> list[str]:
        """The settings that differ from their defaults."""
        defaults = {
            k: f.get_default(call_default_factory=True) for k, f in type(self).model_fields.items()
        }
        return [name for name, default in defaults.items() if getattr(self, name) != default]


def _auto_is_none(value: Any) -> Any:
    return None if value == "auto" else value


# A setting that Fourfold chooses from the data when it is left out or set to `auto`.
Auto = Annotated[T | None, BeforeValidator(_auto_is_none)]

# A rollback knows a build by a digest of all its settings, so one that a later version adds must
# stay out of them until it is set.
Later = Annotated[T, Field(exclude_if=lambda value: value is None)]


def for_target(setting: Any, target: str) -> Any:
    """From a setting that is one value for all targets, or a mapping by target."""
    if not isinstance(setting, dict):
        return setting
    return next((v for name, v in setting.items() if name.casefold() == target.casefold()), None)


def check_targets(key: str, setting: Any, targets: list[str]) -> None:
    for name in setting if isinstance(setting, dict) else ():
        if name.casefold() not in map(str.casefold, targets):
            raise SettingError(
                key, f"names {name!r}, which is no target. {suggestion(name, targets)}"
            )
