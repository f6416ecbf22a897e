"""A saved matcher, as a ranker."""

from functools import partial

import numpy as np

from kg_loaders.errors import KglinkError
from kglink.encoders.encoder import load_encoder
from kglink.mentions.tagger import Tagger
from kglink.rankers.folder import Saved
from kglink.rankers.matcher.reader import Reader
from kglink.rankers.matcher.stages import Scorer, Search
from kglink.rankers.parts import Ranker

OWN_FOLDER = "./"  # begins the name of an encoder that lies in the ranker's folder


def build(saved: Saved, device: str) -> Ranker:
    settings = saved.settings
    try:
        search, decision = Search(**settings["search"]), settings["decision"]
        names, lower_case = settings["encoders"], settings["lower_case"]
        readers = {
            name: Reader(load_encoder(_located(name, saved), device), lower_case)
            for name in set(names.values())
        }
        tagger = Tagger(readers[names["tagger"]], _part(saved, "tagger."))
        scorer = Scorer(search, readers[names["network"]], _part(saved, "network."), decision)
        threshold = settings["threshold"]
    except (KeyError, TypeError, AttributeError) as error:
        raise KglinkError(
            f"The ranker in {saved.folder} is damaged ({error!r}). Copy or train it again."
        ) from error
    return Ranker(partial(search.find_mentions, tagger), search.find_candidates, scorer, threshold)


def _located(name: str, saved: Saved) -> str:
    if not (name.startswith(OWN_FOLDER) and saved.folder):
        return name
    if not (saved.folder / name).is_dir():  # or the hub would be asked for it
        raise KeyError(name)
    return str((saved.folder / name).resolve())


def _part(saved: Saved, prefix: str) -> dict[str, np.ndarray]:
    names = [name for name in saved.weights if name.startswith(prefix)]
    if not names:
        raise KeyError(prefix)
    return {name.removeprefix(prefix): saved.weights[name].astype(np.float32) for name in names}
