"""Releases and their history, for a terminal."""

from ..core.wording import METRIC_NAMES, figure, text_table
from .history import Release, Switch
from .live.board import live_table, standings
from .store import Releases

_HEADING = [
    "release",
    "state",
    "model",
    "made (UTC)",
    "own test score",
    "trained on",
    "data",
    "commit",
]


def releases_text(releases: Releases) -> str:
    name = releases.name
    if not releases.releases:
        return f"'{name}' has no release yet. Make one with `fourfold promote {name}`."
    lines = [
        text_table([_HEADING, *(_row(releases, each) for each in reversed(releases.releases))])
    ]
    if shared := [each for each in releases.releases if releases.label(each) == each.model]:
        example = f"{name}@{shared[-1].model}"
        lines += ["", f"Where branches gave out the same number, name the model: {example}"]
    for place, time, scores in standings(releases):
        if table := live_table(releases, scores):
            lines += ["", f"Live scores in {place}, at {_minute(time)}", table]
    history = [_event(releases, switch) for switch in reversed(releases.in_order)]
    return "\n".join([*lines, "", "Switches", *history])


def _row(releases: Releases, release: Release) -> list[str]:
    origin = release.origin
    switches = [each for each in releases.promotions if each.release.model == release.model]
    return [
        str(release.number),
        releases.state(release) + " (forced)" * switches[-1].forced,
        release.model,
        _minute(switches[0].time),
        ", ".join(_scores(release)),
        f"{origin['training_rows']:,} rows",
        origin["data"][:8],
        origin["commit"] or "none",
    ]


def _scores(release: Release) -> list[str]:
    """With several targets, each score's key ends in its target's name."""
    keys = [release.metric] if release.metric else list(release.scores)
    named = [(*key.partition(" "), release.scores.get(key)) for key in keys]
    return [
        f"{METRIC_NAMES[metric]}{gap}{rest} {figure(score)}" for metric, gap, rest, score in named
    ]


def _event(releases: Releases, switch: Switch) -> str:
    way = "to" if switch.action == "release" else "rolled back from"
    what = f"{way} {releases.label(switch.release)}{', by force' * switch.forced}"
    return f"{_minute(switch.time)}  {what}. {switch.reason}".rstrip()


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
