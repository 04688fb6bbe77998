"""What a blend is made of, in words."""

from ..core.wording import in_words

Weights = dict[str, float]  # by each member's title
_NETWORK_ALONE = ["the network"]


def is_network_alone(weights: list[Weights]) -> bool:
    return all(list(each) == _NETWORK_ALONE for each in weights)


def made_of(weights: Weights) -> str:
    if len(weights) == 1:
        return f"{next(iter(weights))} alone"
    total, ranked = sum(weights.values()), sorted(weights, key=lambda title: -weights[title])
    return "a blend of " + in_words([f"{name} ({weights[name] / total:.0%})" for name in ranked])


def blend_sentence(targets: list[str], weights: list[Weights]) -> str:
    if len(targets) == 1 or is_network_alone(weights):
        return f"The model is {made_of(weights[0])}."
    pairs = zip(targets, weights, strict=True)
    return " ".join(f"For {target!r}, the model is {made_of(own)}." for target, own in pairs)
