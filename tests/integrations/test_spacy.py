import subprocess
import sys

import spacy
from spacy import displacy
from spacy.tokens import DocBin

WD = "http://www.wikidata.org/entity/"
TEXT = "🎉👩‍🔬 Marie Curie was born in Warsaw in 1867, says Qqxz"
CURIE, WARSAW = ("Marie Curie", WD + "Q7186"), ("Warsaw", WD + "Q270")


def pipeline(*names, lang="en", **config):
    nlp = spacy.blank(lang)
    if names:
        patterns = [
            {"label": "DATE" if n.isdigit() else "NAME", "pattern": n, "id": n} for n in names
        ]
        nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("kglink", config={"kg": "demo", "ranker": "fast", **config})
    return nlp


def links(doc):
    return [(ent.text, ent.kb_id_) for ent in doc.ents]


def test_it_finds_its_own_mentions_where_nothing_else_has():
    doc = pipeline()(TEXT)
    assert links(doc) == [CURIE, WARSAW]
    assert [token.ent_kb_id_ for token in doc.ents[0]] == [CURIE[1]] * 2
    assert doc.ents[1]._.kglink["label"] == "Warsaw"
    assert doc[-1:]._.kglink is None


def test_it_links_existing_entities_and_leaves_them_as_they_are():
    doc = pipeline("Warsaw", "1867", "Qqxz")(TEXT)
    assert links(doc) == [WARSAW, ("1867", "NIL"), ("Qqxz", "NIL")]
    assert [(ent.label_, ent.id_) for ent in doc.ents[:2]] == [("NAME", "Warsaw"), ("DATE", "1867")]
    assert [link["mention"] for link in doc._.kglink["links"]] == ["Warsaw", "Qqxz"]


def test_it_can_replace_existing_entities_and_take_options():
    assert links(pipeline("Qqxz", use_ents=False)(TEXT)) == [CURIE, WARSAW]
    assert links(pipeline(types=["wd:Q5"])(TEXT)) == [CURIE]


def test_mentions_within_one_token_are_all_kept_on_the_doc():
    doc = pipeline(lang="xx")("Oslo|Bergen")
    assert len(doc) == len(doc.ents) == 1
    assert [link["mention"] for link in doc._.kglink["links"]] == ["Oslo", "Bergen"]


def test_pipe_in_batches_and_processes():
    nlp, texts = pipeline(), [TEXT, "", "Kenya borders Uganda."] * 2
    expected = [(links(doc), doc._.kglink) for doc in map(nlp, texts)]
    for processes in (1, 2):
        docs = nlp.pipe(texts, batch_size=2, n_process=processes)
        assert [(links(doc), doc._.kglink) for doc in docs] == expected


def test_docs_can_be_saved_and_drawn():
    nlp = pipeline()
    saved = DocBin(docs=[nlp(TEXT)], store_user_data=True).to_bytes()
    [doc] = DocBin(store_user_data=True).from_bytes(saved).get_docs(nlp.vocab)
    assert doc.ents[0]._.kglink["iri"] == CURIE[1]
    assert f'href="{CURIE[1]}"' in displacy.render(doc, "ent", options={"kb_url_template": "{}"})


def test_a_saved_pipeline_loads_without_an_import_of_kglink(tmp_path):
    pipeline().to_disk(tmp_path)
    code = "import spacy, sys; print(spacy.load(sys.argv[1])('Marie Curie').ents[0].kb_id_)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split() == [
        CURIE[1]
    ]


def test_unknown_names_and_entities_are_there_on_request():
    doc = pipeline(unlinked=True)("Marie Curie met Zorba Quill. Curie left.")
    assert links(doc) == [CURIE, ("Zorba Quill", "NIL"), ("Curie", CURIE[1])]
    assert [entity["label"] for entity in doc._.kglink["entities"]] == [CURIE[0], "Zorba Quill"]
