"""`fourfold app`: a page to try a model."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from fourfold.core.errors import FourfoldError
from fourfold.releases.locate import MODEL_HELP


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=int, default=8501, help="0 takes any free port (8501)")


def run(arguments: Namespace) -> None:
    if find_spec("streamlit") is None:
        raise FourfoldError(
            "The page needs Streamlit, which Fourfold's `app` extra brings. "
            "Install it with `pip install streamlit`."
        )
    from fourfold.serving.page.launch import launch

    launch(arguments.model, arguments.port)
