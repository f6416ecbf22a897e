"""Small made-up graphs, laid out as Wikidata and DBpedia serve theirs."""

from kg_loaders.prefixes import PREFIXES

WD, WDT, DBR, DBO = (PREFIXES[name] for name in ("wd", "wdt", "dbr", "dbo"))
ROW_CAP = 100
MOONS = 230  # more than two pages under the cap
PAGES = 20

_HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())

WIKIDATA = (
    _HEAD
    + r"""
wd:Q7186 rdfs:label "Marie Curie"@mul ; skos:altLabel "Madame Curie"@en ; wikibase:sitelinks 200 ;
    schema:description "physicist and chemist"@en, "Physikerin"@de ; wdt:P31 wd:Q5 ;
    wdt:P19 wd:Q270 ; wdt:P214 "76353174" ; wdt:P569 "1867-11-07T00:00:00Z"^^xsd:dateTime ;
    wdt:P22 <http://www.wikidata.org/.well-known/genid/0a1b> ;
    <http://www.wikidata.org/prop/P19> <http://www.wikidata.org/entity/statement/Q7186-1> .
<http://www.wikidata.org/entity/statement/Q7186-1>
    <http://www.wikidata.org/prop/statement/P19> wd:Q270 .
<https://en.wikipedia.org/wiki/Warsaw> schema:about wd:Q270 .
wd:Q270 rdfs:label "Warsaw"@en, "Warschau"@de ; wikibase:sitelinks 250 ; wdt:P31 wd:Q515 ;
    schema:description "capital of Poland"@en .
wd:Q271 rdfs:label "Warsaw"@en ; wikibase:sitelinks 20 ; wdt:P31 wd:Q215380 .
wd:Q272 rdfs:label "Warsaw"@en ; wikibase:sitelinks 300 ; wdt:P31 wd:Q4167410 .
wd:Q273 rdfs:label "Warsaw Pact"@en ; wikibase:sitelinks 90 .
wd:Q274 rdfs:label "Warsaw Ghetto Uprising of April 1943"@en ; wikibase:sitelinks 60 .
wd:Q275 owl:sameAs wd:Q270 .
wd:Q276 wikibase:sitelinks 5 .
<https://en.wikipedia.org/wiki/Warsaw,_Indiana> schema:about wd:Q276 ;
    schema:name "Warsaw, Indiana"@en .
wd:Q490 rdfs:label "Milan"@en, "Mailand"@de ; wikibase:sitelinks 210 ; wdt:P31 wd:Q515 .
wd:Q491 rdfs:label "Say \"hi\" \\u0022 } {"@en ; wikibase:sitelinks 0 .
wd:Q5 rdfs:label "human"@en, "Mensch"@de ; wikibase:sitelinks 150 .
wd:Q515 rdfs:label "city"@en ; wikibase:sitelinks 150 ; wdt:P279 wd:Q486972 .
wd:Q486972 rdfs:label "human settlement"@en ; wikibase:sitelinks 70 ; wdt:P279 wd:Q2221906 .
wd:Q2221906 rdfs:label "geographic location"@en ; wikibase:sitelinks 9 .
wd:P19 rdfs:label "place of birth"@en, "Geburtsort"@de ; wikibase:directClaim wdt:P19 .
wd:P31 rdfs:label "instance of"@en ; wikibase:directClaim wdt:P31 .
"""
)

SCHOLARLY = _HEAD + 'wd:Q999 rdfs:label "Warsaw"@en ; wikibase:sitelinks 0 .'
"""Searched, but not in the main graph."""

DBPEDIA = (
    _HEAD
    + r"""
dbr:Marie_Curie rdfs:label "Marie Curie"@en ; a dbo:Person ; dbo:birthPlace dbr:Warsaw ;
    dbo:description "physicist and chemist"@en ; dbo:viafId "76353174" ;
    dbo:birthDate "1867-11-07"^^xsd:date ; owl:sameAs <http://wikidata.org/entity/Q7186> .
dbr:Warsaw rdfs:label "Warsaw"@en, "Warschau"@de, "ワルシャワ"@ja ; a dbo:City ;
    rdfs:comment "Warsaw is the capital of Poland."@en ; dbo:populationTotal 1863056 .
dbr:Warsaw_Pact rdfs:label "Warsaw Pact"@en ; dbo:headquarter dbr:Warsaw .
<http://dbpedia.org/resource/Warsaw_(band)> rdfs:label "Warsaw (band)"@en ; a dbo:Band .
<http://dbpedia.org/resource/Category:Warsaw> rdfs:label "Warsaw"@en .
dbr:Varsovia rdfs:label "Varsovia"@en ; dbo:wikiPageRedirects dbr:Warsaw .
dbr:Warszawa rdfs:label "Warszawa"@en ; dbo:wikiPageRedirects dbr:Varsovia .
dbr:Ping rdfs:label "Ping"@en ; dbo:wikiPageRedirects dbr:Pong .
dbr:Pong rdfs:label "Pong"@en ; dbo:wikiPageRedirects dbr:Ping .
dbr:Phoenix rdfs:label "Phoenix"@en ;
    dbo:wikiPageDisambiguates <http://dbpedia.org/resource/Phoenix,_Arizona> .
dbr:Fenix rdfs:label "Fenix"@en ; dbo:wikiPageRedirects dbr:Phoenix .
<http://dbpedia.org/resource/Phoenix,_Arizona> rdfs:label "Phoenix, Arizona"@en ; a dbo:City .
<http://dbpedia.org/resource/Zürich> rdfs:label "Zürich"@en, "Цюрих"@ru, "苏黎世"@zh ; a dbo:City ;
    dbo:abstract "Zürich lies on a lake."@en ; dbo:twinCity dbr:Warsaw .
<http://dbpedia.org/resource/Łódź> rdfs:label "Łódź"@en ; a dbo:City ;
    dbo:twinCity <http://dbpedia.org/resource/Zürich> .
<http://dbpedia.org/resource/AC/DC> rdfs:label "AC/DC"@en ; a dbo:Band .
<http://dbpedia.org/resource/O'Hare> rdfs:label "O'Hare"@en .
dbr:The_Who rdfs:label "The Who"@en ; a dbo:Band .
dbr:Spider-Man rdfs:label "Spider-Man"@en ; skos:altLabel "web slinger"@en .
dbr:Odd rdfs:label "Say \"hi\" \\u0022 } {"@en .
dbo:City a owl:Class ; rdfs:label "city"@en ; rdfs:subClassOf dbo:Settlement .
dbo:Settlement a owl:Class ; rdfs:label "settlement"@en ; rdfs:subClassOf dbo:Place .
dbo:birthPlace a owl:ObjectProperty ; rdfs:label "birth place"@en, "Geburtsort"@de .
dbr:Jupiter rdfs:label "Jupiter"@en .
dbr:Izmir rdfs:label "İzmir"@tr, "إزمير"@ar, "ＩＺＭ２"@ja .
"""
    + "".join(
        f'<{DBR}Møøn_{n}> rdfs:label "Moon{n}"@en ; a dbo:Moon .\n'
        f"dbr:Jupiter dbo:satellite <{DBR}Møøn_{n}> ;"
        f' dbo:motto "Ĵ木{n // 2}"@{("de", "fr")[n % 2]} .\n'
        for n in range(MOONS)
    )
    # It stands in for all of DBpedia, where many pages link to a capital.
    + "".join(f"dbr:Page_{n} dbo:wikiPageWikiLink dbr:Warsaw .\n" for n in range(PAGES))
)
