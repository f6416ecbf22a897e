"""A saved matcher, as a ranker."""

from functools import partial

import numpy as np

from kglink.encoders.encoder import load_encoder
from kglink.mentions.tagger import Tagger
from kglink.rankers.default.ranker import part
from kglink.rankers.folder import Saved, located
from kglink.rankers.matcher.reader import Reader
from kglink.rankers.matcher.stages import Scorer, Search
from kglink.rankers.parts import Ranker


def build(saved: Saved, device: str) -> Ranker:
    settings = saved.settings
    search, names = Search(**settings["search"]), settings["encoders"]
    readers = {
        name: Reader(load_encoder(located(name, saved.folder), device), settings["lower_case"])
        for name in set(names.values())
    }
    head, network = (part(saved.weights, name, np.float32) for name in ("tagger", "network"))
    find_mentions = partial(search.find_mentions, Tagger(readers[names["tagger"]], head))
    scorer = Scorer(search, readers[names["network"]], network, settings["decision"])
    return Ranker(find_mentions, search.find_candidates, scorer, settings["threshold"])
