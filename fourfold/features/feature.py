"""What every type of column can do. The defaults suit a type that has none of the thing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypedDict

import numpy as np

from ..core.hashing import digest, mix
from ..core.wording import cell_text, shortened
from ..files.cells import Cells, cell_hashes, code_cells, fold, tidy
from .column import Column, Conventions
from .scaling import Scale

if TYPE_CHECKING:
    from ..params.encode import EncodePlan
    from ..pretrained.embedder import Embedder

Json = dict[str, Any]
Settled = tuple[Column, Cells]


@dataclass(frozen=True)
class Lesson:
    """The training rows of one column. `cells(step)` reads every step-th of them."""

    cells: Callable[[int], Any]
    rows: int
    plan: EncodePlan
    goals: np.ndarray  # the targets of every `goal_step`-th row, as standardised columns
    goal_step: int
    outputs: int  # of the network
    embedder: Embedder | None = None


class Reason(TypedDict):
    column: str
    name: str  # the column's again, a word or a region
    value: Any  # the cell, None for a word, or a region's box in shares of the image
    effect: float


class Parts(NamedTuple):
    """One cell, cut up. `variants` makes a cell from each row of a (variants, parts) mask."""

    names: list[str]
    values: list[Any]
    variants: Callable[[np.ndarray], Cells]
    size: int = 1  # of a variant, where that has no small bound
    are_slow: bool = False  # to predict from, so that few variants should be tried
    are_words: bool = False  # of which a few settle the answer, whichever they are


class Feature:
    """A column of one type. `state` is what `fit` learnt, and only encoding needs it."""

    control: ClassVar[str]  # how a form asks for a cell: see serving/page/controls.py
    json_types: ClassVar[tuple[str, ...]]
    shown_as: ClassVar[str] = "fact"  # in the report: a fact, a quote or a picture
    stand_in: ClassVar[str] = "a typical value"  # for what a reason is about
    has_parts: ClassVar[bool] = False  # whether reasons lie within a cell, which is slow
    has_ngrams: ClassVar[bool] = False  # without such a column, a model has no linear path
    request_rows: int = 10_000
    sample_rows: ClassVar[int] = 100_000  # for measuring drift, and a fifth as many for importance
    file_suffixes: ClassVar[frozenset[str]] = frozenset()  # of the files that hold one cell each
    names_files: ClassVar[bool] = False  # whether a table's cells are such files' paths
    in_sql: ClassVar[str] = ""  # types what `for_sql` gives, if `data.derive` can read it
    aliases: ClassVar[tuple[str, ...]] = ()  # other names for a model's only column

    def __init__(self, column: Column, state: Json | None = None) -> None:
        self.column, self.name, self.state = column, column.name, state or {}
        self.embedder: Embedder | None = None  # the pretrained encoder that reads it
        self.chunk_rows = 50_000  # how many rows to hold at once
        # What the column gives a network: each pairs with the method of the like name below.
        self.scales: list[tuple[Scale, bool]] = []  # and whether the amount is continuous
        self.indicator_count = 0
        self.id_count = 0
        self.is_embedded = False  # otherwise the ids serve only crosses and trees
        self.array_sizes: dict[str, Any] = {}
        self.bounds: tuple[float, float] | None = None  # cells beyond them count as unseen

    # Settling and reading

    @classmethod
    def settle(
        cls, column: Column, cells: Cells, conventions: Conventions, *, stated: bool
    ) -> Settled | None:
        """None if the cells are of another type. Where this one is `stated`, that is an error."""
        return None

    def read_as(self, distinct: int) -> str:
        return self.column.type

    def read(self, cells: Cells) -> Cells:
        """From cells as the user wrote them to the form that all methods below take."""
        raise NotImplementedError

    def read_values(self, values: Sequence[Any]) -> Cells:
        return self.read(code_cells(self.name, values))

    def read_series(self, series: Any) -> Cells:
        from ..files.frames import cells_of

        return self.read(cells_of(series))

    def read_array(self, array: np.ndarray) -> Cells | None:
        """An array given to a model of this column alone. None if it is an ordinary table."""
        return None

    def from_request(self, cell: Any) -> Any:
        return cell

    def work_of(self, cell: Any) -> int:
        """The pixels that reading a request's cell would unpack."""
        return 0

    def unread(self, cells: Any) -> Cells:
        """Cells that another model's feature can `read`."""
        return cells

    def for_sql(self, cells: Any) -> np.ndarray:
        """Floats, or texts with no None among them, since DuckDB types those by a sample."""
        return cells

    def hashes(self, cells: Any) -> np.ndarray:
        return mix(cell_hashes(cells) ^ np.uint64(digest(fold(self.name))))

    # Fitting and encoding

    def fit(self, lesson: Lesson) -> Json:
        raise NotImplementedError

    def amounts(self, cells: Any) -> Sequence[np.ndarray]:
        """A column of numbers for each of `scales`, with NaN for a blank."""
        return ()

    def indicators(self, cells: Any) -> tuple[np.ndarray, np.ndarray]:
        """A table `indicator_count` wide, and each row's place in it."""
        raise NotImplementedError

    def ids(self, cells: Any) -> np.ndarray:
        raise NotImplementedError

    def arrays(self, cells: Any) -> dict[str, np.ndarray]:
        """Inputs that are this column's alone, as `Layout` names them."""
        return {}

    def embeddable(self, cells: Any) -> list[Any]:
        """Each cell as an `Embedder` takes it."""
        raise NotImplementedError

    def unseen(self, cells: Any) -> int:
        """How many cells hold something that training never saw."""
        return 0

    # Describing

    def describe(self) -> Json:
        return {"name": self.name, "type": self.column.type}

    def in_training(self) -> str:
        """What it held, as Markdown."""
        return ""

    def json_schema(self) -> Json:
        about = f"A {self.column.type}. null is a blank cell."
        return {"type": [*self.json_types, "null"], "description": about}

    def values(self, cells: Any) -> list[Any]:
        """As JSON can hold them."""
        return [None if value != value else value for value in cells.tolist()]

    def shown(self, cells: Any) -> list[str]:
        return [shortened(cell_text(value), 24) for value in self.values(cells)]

    def sliced(self, cells: Any) -> Cells | None:
        """What the report groups rows by: categories, or numbers that it cuts into quarters."""
        return cells

    def slice_name(self, ends: Any) -> str:
        return " to ".join(dict.fromkeys(map(cell_text, self.values(ends))))

    # Reasons

    @property
    def typical(self) -> Any:
        """The cell that stands in for this one, where a reason takes it away."""
        return None

    def parts(self, cell: Any, weigh: Callable[[Parts], np.ndarray]) -> Parts:
        """With `has_parts`. `weigh` says how much each of some parts matters."""
        raise NotImplementedError

    def subject(self, reason: Reason, *, alone: bool) -> str:
        """What a reason is about, as a person reads it. `alone`: the model has no other column."""
        return f"{self.name} = {shortened(tidy(reason['value']), 40) or 'blank'}"

    # Drift

    def usual_words(self, cells: Any) -> list[str] | None:
        """What `measures` must remember of some training rows."""
        return None

    def measures(self, cells: Any, usual: list[str]) -> dict[str, Cells]:
        """Numbers or categories whose shares shouldn't change."""
        return {"value": cells}
