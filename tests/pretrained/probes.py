"""The inputs on which encoders are compared with their publishers' own implementations."""

import numpy as np

WORDS = "bread soup salt oven goal match team coach train hotel ticket map the a was very we saw"
TEXTS = [
    "We saw a very good team, and the soup was late!",
    "ticket",
    "Où est l'hôtel? 地图在哪里 🙂  Wo ist der Bahnhof",
    " ".join(np.random.default_rng(0).choice(WORDS.split(), 100)),
]
TEXT_ENCODERS = [
    "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-MiniLM-L12-v2@a50ef00143b4d5391434df20ae11632588ac25be",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "distilbert/distilbert-base-uncased@12040accade4e8a0f71eabdb258fecc2e7e948be",
    "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b",
]
IMAGE_ENCODERS = [
    "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "timm/resnet18.a1_in1k@491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "microsoft/resnet-50@34c2154c194f829b11125337b98c8f5f9965ff19",
    "google/vit-base-patch16-224@3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
]
KEPT = 24  # of a vector's values, evenly spaced


def pictures():
    """Waves of colour: a small picture, a wide one and a grey one."""
    random = np.random.default_rng(0)
    made = []
    for height, width, channels in [(32, 32, 3), (200, 300, 3), (50, 40, 1)]:
        down, across = np.mgrid[:height, :width, :channels][:2] / height
        a, b, c = random.uniform(2, 20, (3, channels))
        made.append((127 + 127 * np.sin(a * down + b * across**2 + c)).astype(np.uint8))
    return made


def some_of(vectors):
    return vectors[:, :: max(1, vectors.shape[1] // KEPT)]
