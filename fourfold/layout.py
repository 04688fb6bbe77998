"""What an encoder hands to a network."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Layout:
    """The sizes of the encoded inputs. An input whose size is 0 is absent.

    | input | array | holds |
    | --- | --- | --- |
    | `features` | float32 (rows, features) | scaled numbers first, then indicators |
    | `categories` | int32 (rows, categories) | ids into one table shared by all columns |
    | `crosses` | int32 (rows, crosses) | ids of pairs of categories, in one table too |
    | `tokens` | int32 (rows, length) | words from the left, then 0s; 1 is an unknown word |
    | `ngrams` | int32 (rows, width) | a text's distinct hashed n-grams, then 0s |
    | `pixels` | uint8 (rows, height, width, channels) | 0 to 255 |

    `tokens` and `ngrams` are as wide as the longest row, and at least 1.
    """

    task: Task
    outputs: int  # 1, or the number of classes when there are more than two
    features: int = 0
    numbers: int = 0  # how many of the leading features are continuous
    categories: int = 0
    category_ids: int = 0
    crosses: int = 0
    cross_ids: int = 0
    vocabulary: int = 0  # counting the padding and the unknown word
    ngram_ids: int = 0
    image: tuple[int, int, int] | None = None
