"""A small graph of namesakes, questions about it, and an untrained encoder of a few kilobytes."""

import json
import re

import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

import kglink

ENTITIES = {  # label, description, triples
    "planet": ("Mercury", "planet near the sun", {"orbits": "sun"}),
    "element": ("Mercury", "toxic liquid metal", {"like": "lead"}),
    "singer": ("Mercury", "rock singer", {"member": "band"}),
    "band": ("Queen", "rock band", {}),
    "piece": ("Queen", "chess piece", {}),
    "cat": ("Jaguar", "wild cat", {}),
    "maker": ("Jaguar", "car maker", {}),
    "capital": ("St Paul", "capital city", {"within": "minnesota"}),
    "town": ("St Paul", "small town", {"within": "virginia"}),
    "minnesota": ("Minnesota", "northern state", {}),
    "virginia": ("VA", "eastern state", {}),
    "sun": ("Sun", "star", {}),
    "lead": ("Lead", "soft metal", {}),
}
QUESTIONS = [
    "how big is the planet [mercury|planet]",
    "is [mercury|element] a toxic metal",
    "was [mercury|singer] a rock singer",
    "is [queen|band] a rock band",
    "how does the chess piece [queen|piece] move",
    "is the [jaguar|cat] a wild cat",
    "is [jaguar|maker] a car maker",
    "is [st paul|capital] the capital city of [minnesota|minnesota]",
    "is [st paul|town] a small town",
]
SMALL = {"character_width": 8, "filters": 8, "batch": 4, "progress": False}


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("matcher")


@pytest.fixture(scope="package")
def kg(folder):
    lines = ["@prefix : <urn:x:> . @prefix s: <http://schema.org/> ."]
    for name, (label, description, triples) in ENTITIES.items():
        lines.append(f':{name} s:name "{label}" ; s:description "{description}" .')
        lines += [f":{name} :{predicate} :{other} ." for predicate, other in triples.items()]
    (folder / "graph.ttl").write_text("\n".join(lines))
    kglink.load(folder / "store", folder / "graph.ttl", workers=1, progress=False)
    return kglink.open_kg(folder / "store")


@pytest.fixture(scope="package")
def gold(folder):
    """It has no spans, so training must find them."""
    with (folder / "gold.jsonl").open("w") as file:
        for question in QUESTIONS:
            links = [{"iri": f"urn:x:{name}"} for name in re.findall(r"\|(\w+)", question)]
            text = re.sub(r"\[|\|\w+\]", "", question)
            print(json.dumps({"text": text, "links": links}), file=file)
    return folder / "gold.jsonl"


@pytest.fixture(scope="package")
def encoder(folder):
    words = sorted(set(re.findall(r"[a-z]+", f"{ENTITIES} {QUESTIONS}".lower())))
    vocabulary = {word: i for i, word in enumerate(["[UNK]", "[CLS]", "[SEP]", *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder / "encoder")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **sizes)
    model = BertModel(config)
    for table in model.embeddings.position_embeddings, model.embeddings.token_type_embeddings:
        table.weight.data.zero_()  # so that a word is like itself, wherever it stands
    model.save_pretrained(folder / "encoder")
    return folder / "encoder"


@pytest.fixture(scope="package")
def train(kg, gold, encoder):
    def train(output, **options):
        return kglink.train(
            kg, gold, output, ranker="matcher", **{"encoder": encoder} | SMALL | options
        )

    return train


@pytest.fixture(scope="package")
def trained(train, folder):
    return train(folder / "trained", epochs=25, negatives=2, tagger_epochs=15, shallow_rate=0.005)


@pytest.fixture(scope="package")
def linker(kg, trained):
    return kglink.Linker(kg, trained)
