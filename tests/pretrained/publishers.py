"""Rewrites tests/fixtures/encoders.tar.xz with what `transformers` and `timm` make of the probes.

Run it in an environment of its own, which has torch, torchvision, transformers and timm. It also
saves a tiny encoder of each family, with random weights, for tests that need no hub.
"""

import json
import shutil
import string
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
import transformers as hf
from PIL import Image
from probes import IMAGE_ENCODERS, TEXT_ENCODERS, TEXTS, WORDS, pictures, some_of

SHAPE = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
VOCABULARY = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *WORDS.split()]
VOCABULARY += [start + each for start in ("", "##") for each in string.ascii_lowercase]
VOCABULARY = list(dict.fromkeys(VOCABULARY))
TEXT = {"vocab_size": len(VOCABULARY), "max_position_embeddings": 130, "pad_token_id": 1}
BERT = SHAPE | TEXT | {"intermediate_size": 24}
TINY = {
    "bert": hf.BertConfig(**BERT),
    "xlm-roberta": hf.XLMRobertaConfig(**BERT, hidden_act="gelu_new"),
    "mpnet": hf.MPNetConfig(**BERT),
    "distilbert": hf.DistilBertConfig(dim=16, n_layers=2, n_heads=2, hidden_dim=24, **TEXT),
    "vit": hf.ViTConfig(**SHAPE, intermediate_size=24, image_size=96, patch_size=8),
    "dinov2": hf.Dinov2Config(**SHAPE, mlp_ratio=2, image_size=120, patch_size=8),
    "resnet": hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16, 32], depths=[1, 1, 1, 2]),
}


def save_tiny(config, folder):
    torch.manual_seed(0)
    model = hf.AutoModel.from_config(config)
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():  # so that a norm or a bias in the wrong place shows
            spread = 0.7 / tensor[0].numel() ** 0.5 if tensor.ndim > 1 else 0.05
            tensor += torch.randn_like(tensor) * (1 if "word_emb" in name else spread)
    model.to(torch.bfloat16).save_pretrained(folder)
    if hasattr(config, "vocab_size"):
        numbered = {word: place for place, word in enumerate(VOCABULARY)}
        hf.BertTokenizer(vocab=numbered).save_pretrained(folder)
    else:
        hf.ViTImageProcessor(size={"height": 96, "width": 96}).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: mit\n---\nRandom weights, for tests.\n")


def text_vectors(name, revision):
    tokenizer = hf.AutoTokenizer.from_pretrained(name, revision=revision)
    model = hf.AutoModel.from_pretrained(name, revision=revision, dtype=torch.float32)
    ids = (tokenizer(text, return_tensors="pt")["input_ids"] for text in TEXTS)
    return torch.cat([model(each).last_hidden_state.mean(1) for each in ids])


def image_vectors(name, revision):
    side = 224 if revision else 96
    images = [Image.fromarray(each.squeeze()).convert("RGB") for each in pictures()]
    images = [each.resize((side, side), Image.Resampling.BICUBIC) for each in images]
    if name.startswith("timm/"):
        model = timm.create_model(f"hf-hub:{name}@{revision}", pretrained=True, num_classes=0)
        config = timm.data.resolve_model_data_config(model) | {"crop_pct": 1}
        return model.eval()(torch.stack([*map(timm.data.create_transform(**config), images)]))
    prepare = hf.AutoImageProcessor.from_pretrained(name, revision=revision)
    inputs = prepare(images, do_resize=False, do_center_crop=False, return_tensors="pt")
    model = hf.AutoModel.from_pretrained(name, revision=revision, dtype=torch.float32)
    states = model(**inputs).last_hidden_state
    return states.mean((2, 3)) if states.ndim == 4 else torch.cat([states[:, 0], states.mean(1)], 1)


def main():
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as scratch:
        found = {name: text_vectors(*name.split("@")) for name in TEXT_ENCODERS}
        found |= {name: image_vectors(*name.split("@")) for name in IMAGE_ENCODERS}
        for family, config in TINY.items():
            save_tiny(config, folder := Path(scratch, family))
            vectors = text_vectors if hasattr(config, "vocab_size") else image_vectors
            found[family] = vectors(str(folder), None)
        unit = {
            name: torch.nn.functional.normalize(v).double().numpy() for name, v in found.items()
        }
        kept = {name: np.round(some_of(each), 7).tolist() for name, each in unit.items()}
        Path(scratch, "vectors.json").write_text(json.dumps(kept))
        shutil.make_archive(str(Path(__file__).parents[1] / "fixtures/encoders"), "xztar", scratch)


if __name__ == "__main__":
    main()
