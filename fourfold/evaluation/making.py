"""How a model was made, for its report and its card."""

from dataclasses import dataclass

from ..core.disk import read_json
from ..core.paths import PipelinePaths
from ..data.course import Outline, encoder_of
from ..members.wording import Weights, blend_sentence, is_network_alone
from ..targets.target import Target


@dataclass(frozen=True)
class Making:
    sentences: list[str]
    folds: int
    weights: list[Weights]
    is_refitted: bool

    @property
    def is_network_alone(self) -> bool:
        return is_network_alone(self.weights)

    @property
    def has_trees(self) -> bool:
        return any(title.endswith("trees") for each in self.weights for title in each)

    @classmethod
    def of(cls, paths: PipelinePaths, targets: list[Target]) -> Making:
        outline, weights = Outline.open(paths.encoded), read_json(paths.blend / "weights.json")
        sentences = [blend_sentence([target.name for target in targets], weights)]
        embedders = encoder_of(paths.encoded, outline.judged).embedders
        sentences += [each.about.in_words() for each in embedders.values()]
        if (folds := len(outline.trials)) > 1:
            sentences.append(
                f"Every choice was made on the held-out rows of {folds} folds, into which the "
                "training and validation rows were divided."
            )
        sentences += outline.notes(targets)
        if outline.refit:
            sentences.append(
                "The scores are those of a fit that never saw the test rows. The model in the "
                "bundle was then fitted in the same way on all rows, so no row can test it."
            )
        return cls(sentences, folds, weights, bool(outline.refit))
