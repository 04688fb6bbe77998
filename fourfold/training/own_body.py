"""Around the training of a user's own body: a check that it can ship, and errors in its terms."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import FourfoldError, SettingError
from ..core.own_code import comes_from, own_traceback
from ..networks.network import Network
from ..params.model import CustomSettings


@contextmanager
def minding(network: Network) -> Iterator[None]:
    if not isinstance(network.settings, CustomSettings):
        yield
        return
    code = network.settings.code or {}
    try:
        _check_export(network)
        yield
    except Exception as error:
        if isinstance(error, FourfoldError) or not comes_from(error, code):
            raise
        raise SettingError("model.body", f"failed:\n{own_traceback(error, code)}") from None


def _check_export(network: Network) -> None:
    """Before any time goes on training."""
    import onnx

    from .onnx_file import as_onnx

    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    graphs, unknown = [onnx.load_from_string(as_onnx(network)).graph], set()
    for graph in graphs:
        for node in graph.node:
            graphs += [each.g for each in node.attribute if each.HasField("g")]
            unknown |= set() if onnx.defs.has(node.op_type, node.domain) else {node.op_type}
    if unknown:
        raise SettingError(
            "model.body",
            f"uses {', '.join(sorted(unknown))}, which ONNX lacks, so no bundle could hold it. "
            "Write that part with other operations.",
        )
