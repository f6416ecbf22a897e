"""Link the names in short text, in any language, to Wikidata, DBpedia or your own graph."""
