import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.prefixes import expand
from kg_loaders.profiles import get_profile
from kg_loaders.profiles.literals import normal_form

EX = "http://example.org/"
OBO = "http://purl.obolibrary.org/obo/"


def roles(triple, profile=None):
    subject, predicate, term = triple.split()
    tag = "@en" if term.startswith('"') else None
    statement = (expand(subject), expand(predicate), expand(term.strip('"')), tag)
    return " ".join(fact[1].name for fact in get_profile(profile).facts([statement]))


@pytest.mark.parametrize(
    ("triple", "expected"),
    [
        ('wd:Q1 rdfs:comment "a"', "ABSTRACT"),
        ('dbr:A rdfs:comment "a"', "ABSTRACT"),
        (f'{EX}a rdfs:comment "a"', "DESCRIPTION"),
        ('dbr:A foaf:name "a"', "ALIAS"),
        (f'{EX}a foaf:name "a"', "LABEL"),
        (f'{EX}a https://schema.org/name "a"', "LABEL"),
        ("wd:Q1 owl:sameAs wd:Q2", "REDIRECT"),
        ("wd:Q1 owl:sameAs dbr:A", "SAME_AS"),
        ("dbr:A owl:sameAs wd:Q1", "SAME_AS"),
        (f"{EX}a wdt:P31 wd:Q5", "TYPE"),
        (f"wd:Q1 {EX}owns {EX}a", "EDGE"),
        (f"wd:Q1 wdt:P856 {EX}", "VALUE"),
        ("wd:Q1 wdt:P19 http://www.wikidata.org/.well-known/genid/1", ""),
        ("wd:Q1 wdt:P31 wd:Q4167836", "EXCLUDED"),
        ('wd:P31 rdfs:label "a"', "VOCABULARY LABEL"),
        ("dbr:A dbo:wikiPageWikiLink dbr:B", "EDGE"),
        ("dbr:A dbo:wikiPageRedirects dbr:B", "REDIRECT LABEL"),
        ("dbr:A dbo:wikiPageDisambiguates dbr:B", "EXCLUDED"),
        ('dbr:A_(disambiguation) rdfs:label "a"', "EXCLUDED"),
        ('dbr:Category:A rdfs:label "a"', "EXCLUDED"),
        ('dbr:A__CareerStation__1 rdfs:label "a"', "EXCLUDED"),
        ('dbr:Portal:_Prelude rdfs:label "a"', "LABEL"),
        ('dbo:City rdfs:label "a"', "VOCABULARY LABEL"),
        (f"{EX}City rdf:type owl:Class", "CLASS"),
        (f"{OBO}GO_0008150 rdf:type owl:Class", ""),
        (f"{OBO}BFO_0000050 rdf:type owl:ObjectProperty", "VOCABULARY"),
        (f'{OBO}GO_0008150 owl:deprecated "true"', "DEPRECATED"),
        (f'{OBO}GO_0008150 owl:deprecated "false"', ""),
        (f"{EX}a rdf:type skos:Concept", "TYPE"),
    ],
)
def test_the_default_serves_mixed_graphs(triple, expected):
    assert roles(triple) == expected


def test_a_redirect_is_named_by_its_whole_title():
    statement = (expand("dbr:AC/DC_%22x%22"), expand("dbo:wikiPageRedirects"), EX, None)
    assert get_profile().facts([statement])[1][3:] == ('AC/DC "x"', "en")


def test_a_users_profile_overrules_and_extends(write):
    write("base.toml", f'[Prefixes]\nex = "{EX}"\n[predicates]\nLabel = "ex:name"')
    path = write(
        "mine.toml",
        '\ufeffExtends = "base.toml"\r\n[predicates]\r\nignore = ["rdfs:comment", "dbp:*"]\r\n'
        f'[classes]\r\nkeep = ["wd:Q13442814"]\r\nexclude = ["{EX}Draft"]\r\n',
    )
    assert roles(f'{EX}a {EX}name "a"', path) == "LABEL"
    assert roles('dbr:A rdfs:comment "a"', path) == roles('dbr:A dbp:logo "a"', path) == ""
    assert roles("wd:Q1 owl:sameAs wd:Q2", path) == "REDIRECT"
    assert get_profile(path).excluded_classes ^ get_profile().excluded_classes == {
        EX + "Draft",
        expand("wd:Q13442814"),
    }
    assert EX + "name" in get_profile(path).predicates("label")


def test_an_edited_profile_is_read_again(write):
    for meaning in ("label", "alias"):
        path = write("mine.toml", f'predicates.{meaning} = "{EX}name"')
        assert roles(f'{EX}a {EX}name "a"', path) == meaning.upper()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[predicates]\nlable = []", "'lable' is none of label"),
        ("[predicates]\nlabel = 'ex:name'", "prefix is not under"),
        ("[predicates]\nlabel = 3", "Mend the profile"),
        ("[subjects]\nexclude = '('", "Mend the profile"),
        ("[predicates]\nlabel = []\nLabel = []", "'Label' twice"),
        ("label = ", "Mend the profile"),
        ("extends = 'mine.toml'", "extends itself"),
        ("extends = 'yago'", "no profile yago"),
    ],
)
def test_a_bad_profile_says_why(write, text, message):
    with pytest.raises(KglinkError, match=message):
        get_profile(write("mine.toml", text))


def test_wikidatas_three_labels_are_one():
    predicates = map(expand, ("rdfs:label", "skos:prefLabel", "schema:name"))
    facts = get_profile().facts((expand("wd:Q1"), p, "a", "@en") for p in predicates)
    assert facts == [(expand("wd:Q1"), Role.LABEL, "", "a", "en")]


@pytest.mark.parametrize(
    ("text", "datatype", "expected"),
    [
        ("+1200", "decimal", "1200"),
        ("-00.50", "decimal", "-0.5"),
        ("10.0", "decimal", "10"),
        ("1e3", "decimal", "1e3"),
        ("1952-3-1", "date", "1952-03-01"),
        ("1952-03-01-05:00", "date", "1952-03-01-05:00"),
        ("1952-05:00", "gYear", "1952-05:00"),
        ("-44", "gYear", "-0044"),
        ("007", "string", "007"),
    ],
)
def test_normal_forms(text, datatype, expected):
    assert normal_form(text, expand(f"xsd:{datatype}"))[0] == expected
