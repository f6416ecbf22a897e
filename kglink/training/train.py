"""Training, for every kind of ranker: gold links in, a ranker's folder out."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from kg_loaders.errors import KglinkError
from kglink.drawing.cards import graph_name
from kglink.encoders.encoder import best_device
from kglink.graph import open_kg
from kglink.training.checkpoint import Checkpoint
from kglink.training.examples import read_examples, split
from kglink.training.job import Job
from kglink.training.options import as_dict, choose, recorded
from kglink.training.output import publish, unused_folder, workspace

File = str | os.PathLike[str]

_TRAINERS = {"default": "default", "fast": "default", "matcher": "matcher", "xlnn": "xlnn"}
_NEED_GOLD = ("matcher", "xlnn")


def train(
    kg: Any,
    gold: File | Iterable[File] = (),
    output: File | None = None,
    *,
    ranker: str = "default",
    dev: File | Iterable[File] = (),
    encoder: File | None = None,
    preset: str | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
    **options: Any,
) -> Path:
    """Trains a ranker of the kind `ranker`, and returns its folder, which `ranker=` loads.

    `gold` and `dev` are files of gold links, with or without spans. Without `dev`, a tenth of
    `gold` is held out. Without `gold`, the default ranker learns from the graph's own text.
    `encoder` is a Hugging Face model or a folder. `options` change single settings of `preset`.
    After an interruption, the same call goes on from its last checkpoint.
    """
    gold_files, dev_files = _files(gold), _files(dev)
    if ranker not in _TRAINERS:
        raise KglinkError(f"{ranker!r} cannot be trained. Choose from {', '.join(_TRAINERS)}.")
    if ranker in _NEED_GOLD and not gold_files:
        raise KglinkError(f"Training {ranker!r} needs gold links. Name a file of them.")
    if not (isinstance(seed, int) and 0 <= seed < 2**32):
        raise KglinkError(f"The seed must be a whole number from 0 to {2**32 - 1}.")
    trainer = import_module(f"kglink.training.{_TRAINERS[ranker]}.trainer")
    changes = options | ({"encoder": encoder} if encoder else {})
    chosen = choose(trainer.PRESETS, preset or ranker, changes)

    graph = open_kg(kg).backend
    examples, dev_examples = read_examples(gold_files, graph), read_examples(dev_files, graph)
    if not dev_examples:
        examples, dev_examples = split(examples, seed)
    record = {
        "kglink": version("kglink"),
        "graph": graph_name(graph),
        "gold": recorded(gold_files),
        "dev": recorded(dev_files),
        "texts": {"train": len(examples), "dev": len(dev_examples)},
        "ranker": ranker,
        "preset": preset or ranker,
        "options": recorded(as_dict(chosen)),
        "seed": seed,
    }
    recipe = json.dumps([record, graph.version]).encode()

    folder = Path(output or unused_folder()).expanduser().resolve()
    try:
        with workspace(folder) as work:
            run = work / hashlib.sha256(recipe).hexdigest()[:16]  # another recipe starts afresh
            draft, checkpoint = run / "ranker", Checkpoint(run / "steps")
            draft.mkdir(parents=True, exist_ok=True)
            device = best_device() if device == "auto" else device
            job = Job(
                graph, examples, dev_examples, chosen, checkpoint, draft, seed, device, progress
            )
            saved = trainer.train(job)
            publish(replace(saved, training={**record, **saved.training}), draft, folder, work)
    except (OSError, SafetensorError) as error:
        raise KglinkError(
            f"Training stopped ({error}), and {folder} is as it was. "
            "Mend the cause and run the same command to go on."
        ) from error
    return folder


def _files(files: File | Iterable[File]) -> list[Path]:
    names = [files] if isinstance(files, str | os.PathLike) else files
    return [Path(name).expanduser() for name in names]
