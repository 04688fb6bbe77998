"""`fourfold compare`: experiments and commits side by side."""

from argparse import ArgumentParser, Namespace

from fourfold.core.errors import FourfoldError, suggestion
from fourfold.core.paths import find_root


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pipelines", nargs="*", metavar="NAME", help="by default, all pipelines")
    parser.add_argument("--metric", help="the score to show; by default the one that verdicts use")
    parser.add_argument("--all", action="store_true", help="list older builds too")


def run(arguments: Namespace) -> None:
    from fourfold.params.document import Document

    from ..tasks.commands.compare import comparison_text
    from ..tasks.machinery.builds import builds_of

    root = find_root()
    known = list(Document(root).values().get("pipelines") or {})
    if not known:
        raise FourfoldError(
            "There are no pipelines yet. Add one: fourfold add NAME --data PATH --target COLUMN"
        )
    for name in arguments.pipelines:
        if name not in known:
            raise FourfoldError(f"params.yaml has no pipeline '{name}'. {suggestion(name, known)}")
    builds = builds_of(root, arguments.pipelines or known)
    built = [name for name, own in builds.items() if any(each.is_whole for each in own)]
    print(
        "\n\n\n".join(
            comparison_text(name, builds[name], arguments.metric, every=arguments.all)
            for name in arguments.pipelines or built or known
        )
    )
