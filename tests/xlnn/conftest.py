import json
import string

import pytest

import kglink
from kglink.batch import Batch
from kglink.candidates.retrievers import NameSearch
from kglink.document import Document
from kglink.pipeline import retrieve
from kglink.rankers.xlnn.features import CandidateSet

EX = "http://example.org/"
ENTITIES = {  # label, description, type, sitelinks
    "planet": ("Mercury (planet)", "the planet nearest the Sun", "Planet", 90),
    "metal": ("Mercury (element)", "a poisonous liquid metal", "Metal", 40),
    "car": ("Jaguar (car)", "a British maker of fast cars", "Company", 50),
    "cat": ("Jaguar (animal)", "a big cat that hunts in the jungle", "Animal", 30),
    "sun": ("Sun", "the star of the Solar System", "", 99),
    "gold": ("Gold", "a precious metal", "Metal", 80),
    "denmark": ("Denmark", "a country in Europe", "", 95),
    "tower": ("Eiffel Tower", "a tower in Paris", "", 70),
    "bridge": ("Tower Bridge", "a bridge in London", "", 60),
}
GOLD = [
    ("How far is [Mercury] from the Sun?", "planet"),
    ("Welcher Mond umkreist den Planeten [Mercury]?", "planet"),
    ("Is the metal [Mercury] poisonous?", "metal"),
    ("Ist flüssiges [Mercury] giftig?", "metal"),
    ("How fast can a [Jaguar] car drive?", "car"),
    ("Che motore ha l'auto [Jaguar]?", "car"),
    ("What does the [Jaguar] hunt in the jungle?", "cat"),
    ("Le [Jaguar] est-il un animal sauvage?", "cat"),
]


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    lines = [
        f"@prefix : <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .",
        ':planet :orbits :sun . :sun rdfs:label "Sonne"@de .',
    ]
    for name, (label, about, kind, _) in ENTITIES.items():
        lines.append(f':{name} rdfs:label "{label}"@en ; rdfs:comment "{about}"@en .')
        lines += [f":{name} a :{kind} ."] if kind else []
    (folder / "graph.ttl").write_text("\n".join(lines))
    counts = "".join(f"{EX}{name},{row[3]}\n" for name, row in ENTITIES.items())
    (folder / "counts.csv").write_text("Entity,QRank\n" + counts)
    options = {"popularity": folder / "counts.csv", "workers": 1, "progress": False}
    return kglink.load(folder / "store", folder / "graph.ttl", **options)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def aligned(tmp_path, cache):
    (tmp_path / "w.en.vec").write_text("3 3\nliquid 2 0 0 \nmetal 0 1 0 \nsun 0 0 1 \n")
    (tmp_path / "w.de.vec").write_text("3 3\nflüssiges 1 0 0\nmetall 0 1 0\nsun 1 0 0\n", "utf-8")
    return str(tmp_path / "w.{lang}.vec")


def unmarked(text):
    """Takes the brackets out of "a [name]", and gives the spans that they marked."""
    spans = []
    while "[" in text:
        spans.append((text.index("["), text.index("]") - 1))
        text = text.replace("[", "", 1).replace("]", "", 1)
    return text, spans


@pytest.fixture(scope="session")
def records():
    """The gold as records to link, each with the IRI that it should get."""
    return [(dict(zip(("text", "mentions"), unmarked(t), strict=True)), EX + e) for t, e in GOLD]


@pytest.fixture(scope="session")
def gold(tmp_path_factory, records):
    path = tmp_path_factory.mktemp("gold") / "gold.jsonl"
    rows = (
        {"text": record["text"], "links": [{"iri": iri, "start": start, "end": end}]}
        for record, iri in records
        for start, end in record["mentions"]
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def batch(store):
    """Makes a batch of a text with marked mentions."""
    return lambda marked, lang=None, **context: Batch.of(
        [Document.marked(*unmarked(marked), lang=lang, **context)], store
    )


@pytest.fixture(scope="session")
def exact(batch):
    """Makes the set of exact matches of a text's first marked mention."""

    def make(*arguments, **context):
        return CandidateSet.each(
            retrieve(batch(*arguments, **context), [NameSearch("exact", 50)]), 30
        )[0]

    return make


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Folders of untrained models that read letters, built from the real models' configs."""
    import torch
    import transformers as hf

    letters = [(letter, -1.0) for letter in "▁" + string.ascii_letters + string.punctuation]
    pieces = [(token, 0.0) for token in ("<pad>", "</s>", "<unk>")] + letters
    mt5, mbart = hf.T5Tokenizer(vocab=pieces, extra_ids=0), hf.MBart50Tokenizer(vocab=pieces)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    words += [f"##{letter}" for letter in string.ascii_lowercase]
    bert = hf.BertTokenizer(vocab={word: i for i, word in enumerate(words)})
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sides = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
    torch.manual_seed(0)
    models = {
        "mt5": (
            mt5,
            hf.MT5ForConditionalGeneration(
                hf.MT5Config(
                    vocab_size=len(mt5), d_model=32, d_kv=16, d_ff=32, num_layers=1, num_heads=2
                )
            ),
        ),
        "mbart": (
            mbart,
            hf.MBartForConditionalGeneration(
                hf.MBartConfig(vocab_size=len(mbart), d_model=32, **sides)
            ),
        ),
        "bert": (
            bert,
            hf.BertModel(
                hf.BertConfig(
                    vocab_size=len(bert),
                    hidden_size=16,
                    num_hidden_layers=1,
                    num_attention_heads=2,
                    intermediate_size=16,
                )
            ),
        ),
    }
    folders = {name: str(tmp_path_factory.mktemp(name)) for name in models}
    for name, parts in models.items():
        for part in parts:
            part.save_pretrained(folders[name])
    return folders
