"""Training, for every kind of ranker: gold links in, a ranker's folder out."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kglink.drawing.cards import graph_name
from kglink.encoders.loading import resolved
from kglink.graph import open_kg
from kglink.rankers.folder import Saved
from kglink.sources import store_names
from kglink.training.examples import read_examples, split
from kglink.training.job import Checkpoint, Job
from kglink.training.options import as_dict, choose, digest, recorded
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
            device = resolved(device)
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
    if progress and (figures := saved.training.get("held_out")):
        tqdm.write(_judged(**figures), sys.stderr)
    return folder


def _judged(measure: str, invented: bool, before: float | None, after: float) -> str:
    texts = f"{measure} on held-out {'invented texts' if invented else 'gold'}"
    if before is None:
        return f"{texts}: {after:.3f}."
    kept = " That is worse, so the folder holds the ranker that training started from."
    return f"{texts}: {before:.3f} before, {after:.3f} after.{kept * (after < before)}"


def rebuild(
    old: File,
    kg: Any = None,
    gold: File | Iterable[File] = (),
    output: File | None = None,
    *,
    dev: File | Iterable[File] = (),
    device: str = "auto",
    progress: bool = True,
) -> Path:
    """Trains a `default` or `fast` ranker again, by the recipe that its folder `old` records.

    The recipe names its graph and its files, but not where they lie. Unless they are given, they
    are sought by those names, in the working directory and beside `old`.
    """
    saved = Saved.read(Path(old))
    recipe = saved.training
    if saved.kind != "default" or "graph" not in recipe:
        raise KglinkError(
            f"{old} is no default or fast ranker from `kglink train`. Use it as it is."
        )
    if output and Path(output).expanduser().resolve() == saved.folder:
        raise KglinkError(f"{old} is left as it is. Choose another output folder.")
    places = Path(), saved.folder.parent
    gold = _files(gold) or [_recorded_file(file, places, "GOLD") for file in recipe["gold"]]
    dev = _files(dev) or [_recorded_file(file, places, "--dev") for file in recipe["dev"]]
    names = (own for place in places if (own := place / recipe["graph"]).exists())
    encoder, options = saved.settings["encoder"], recipe["options"]
    # It starts from the shipped weights, which know more than a small recipe can teach.
    return train(
        kg
        or (recipe["graph"] if recipe["graph"] in store_names() else next(names, recipe["graph"])),
        gold,
        output,
        ranker="default" if encoder else "fast",
        dev=dev,
        encoder=encoder,
        seed=recipe["seed"],
        device=device,
        progress=progress,
        **{name: options[name] for name in ("invented", "epochs", "rate")},
    )


def _recorded_file(file: Mapping[str, str], places: Iterable[Path], argument: str) -> Path:
    for path in (place / file["name"] for place in places):
        if path.is_file() and digest(path) == file["sha256"]:
            return path
    raise KglinkError(
        f"The ranker was trained with {file['name']}, which is not in the working directory, or "
        f"has changed. Name the file to use as {argument}."
    )


def _files(files: File | Iterable[File]) -> list[Path]:
    names = [files] if isinstance(files, str | os.PathLike) else files
    return [Path(name).expanduser() for name in names]
