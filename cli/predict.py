"""`fourfold predict`: predictions for a file or a folder."""

import logging
import shutil
import signal
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fourfold.core.console import say
from fourfold.releases.locate import MODEL_HELP, locate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "input",
        metavar="INPUT",
        type=Path,
        help="a table file, an image, an .npz, or a folder or .zip of tables, texts or images",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        help="a .csv, .csv.gz, .tsv, .jsonl, .json, .parquet or .xlsx file (CSV on stdout)",
    )
    parser.add_argument(
        "--explain",
        action="store_true",
        help="add the columns, words or image regions that moved each prediction most",
    )
    parser.add_argument(
        "--top",
        metavar="K",
        type=int,
        help="give the K likeliest classes or tags, in place of a probability for each",
    )


def run(arguments: Namespace) -> None:
    from fourfold.model.batch import predict_file
    from fourfold.releases.locate import load

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the draft is removed
    model = load(locate(arguments.model))
    source, target = arguments.input, arguments.output
    predict = partial(predict_file, model, source, explain=arguments.explain, top=arguments.top)
    if target is not None:
        summary = predict(target)
        say(f"Wrote {summary.rows:,} prediction(s) to {target}.")
    else:
        logging.getLogger("fourfold").handlers = [logging.StreamHandler(sys.stderr)]
        with TemporaryDirectory() as scratch:
            target = Path(scratch, "predictions.csv")
            summary = predict(target)
            with target.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()
    if note := summary.unseen_note():
        say(note)
