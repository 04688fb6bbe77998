"""Releases and their history, for a terminal."""

from ..evaluation.wording import METRIC_NAMES, figure, text_table
from .store import Release, Releases


def releases_text(releases: Releases) -> str:
    if not releases.releases:
        name = releases.name
        return f"'{name}' has no release yet. Make one with `fourfold promote {name}`."
    heading = ["release", "state", "made (UTC)", "own test score", "trained on", "data", "commit"]
    table = text_table([heading, *(_row(releases, each) for each in reversed(releases.releases))])
    history = [
        f"{_minute(switch.time)}  to {switch.number}{', by force' * switch.forced}. {switch.reason}"
        for switch in reversed(releases.switches)
    ]
    return "\n".join([table, "", "Switches", *history])


def _row(releases: Releases, release: Release) -> list[str]:
    number, origin = release.number, release.origin
    switches = [s for s in releases.switches if s.number == number and s.action == "release"]
    return [
        str(number),
        releases.state(number) + " (forced)" * switches[-1].forced,
        _minute(switches[0].time),
        f"{METRIC_NAMES[release.metric]} {figure(release.scores.get(release.metric))}",
        f"{origin['training_rows']:,} rows",
        origin["data"][:8],
        origin["commit"] or "none",
    ]


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
