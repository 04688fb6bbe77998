"""`transformers` in PyTorch, for `embedding.py`. It runs in an environment that has them."""

import sys
import time

import numpy as np
import torch
import transformers
from PIL import Image

BATCH_TEXTS, BATCH_IMAGES = 64, 8


def main() -> None:
    name, dtype, source, target = sys.argv[1:]
    name, _, revision = name.partition("@")
    cells, dtype = np.load(source), getattr(torch, dtype)
    model = transformers.AutoModel.from_pretrained(name, revision=revision, dtype=dtype)
    is_text = cells.dtype.kind == "U"
    kind = transformers.AutoTokenizer if is_text else transformers.AutoImageProcessor
    prepare = kind.from_pretrained(name, revision=revision)

    def texts(cells: np.ndarray) -> torch.Tensor:
        """In batches of like length."""
        lengths = [len(ids) for ids in prepare(cells.tolist())["input_ids"]]
        order, parts = np.argsort(lengths), []
        for rows in np.split(order, range(BATCH_TEXTS, len(order), BATCH_TEXTS)):
            inputs = prepare(cells[rows].tolist(), padding=True, return_tensors="pt")
            states = model(**inputs).last_hidden_state.float()
            parts.append((states * inputs["attention_mask"][..., None]).sum(1))
        return torch.cat(parts)[np.argsort(order)]

    def images(cells: np.ndarray) -> torch.Tensor:
        parts = []
        for batch in np.split(cells, range(BATCH_IMAGES, len(cells), BATCH_IMAGES)):
            sized = [Image.fromarray(a).resize((224, 224), Image.Resampling.BICUBIC) for a in batch]
            inputs = prepare(sized, do_resize=False, do_center_crop=False, return_tensors="pt")
            x = model(inputs["pixel_values"].to(dtype)).last_hidden_state.float()
            parts.append(x.mean((2, 3)) if x.ndim == 4 else torch.cat([x[:, 0], x.mean(1)], 1))
        return torch.cat(parts)

    embed = texts if is_text else images
    with torch.inference_mode():
        embed(cells[:8])
        started = time.perf_counter()
        vectors = torch.nn.functional.normalize(embed(cells)).numpy()
        print(time.perf_counter() - started)
    np.save(target, vectors)


if __name__ == "__main__":
    main()
