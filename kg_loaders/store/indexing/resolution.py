"""Decides, in DuckDB, which facts stay and whose they are: exclusion, redirects and narrowing.

It leaves `facts`, `names`, `edges` and `nodes`. Only numbers are aggregated,
since DuckDB can spill those to disk.
"""

from collections.abc import Collection

from kg_loaders.facts import POINTING, Role
from kg_loaders.graph import NameKind
from kg_loaders.prefixes import expand
from kg_loaders.store.indexing.database import Database, among
from kg_loaders.store.schema import INCOMING, LINKING, NAMING, OUTSIDE, POPULARITY, State, digest

_MOVED = 1 << 55  # added to the place of a redirect's facts, so that the target's own come first
_LONGEST_CHAIN = 1024
_CONCEPT = expand("skos:Concept")


def resolve(db: Database, excluded: Collection[str], classes: Collection[str]) -> None:
    _find_excluded(db, excluded)
    _find_redirects(db)
    _follow_redirects(db)
    if classes:
        _narrow(db, classes)
    else:
        db.run("CREATE VIEW facts AS FROM resolved")
    _count_nodes(db)


def _hashes(iris: Collection[str]) -> str:
    return among([digest(iri) for iri in iris])


def _find_excluded(db: Database, classes: Collection[str]) -> None:
    """Also settles which subjects are replaced, and which classes are only vocabulary."""
    db.run(f"""
        CREATE TABLE replaced AS SELECT s FROM shard_facts WHERE role = {Role.REPLACED}
        INTERSECT SELECT s FROM shard_facts
        WHERE role = {Role.DEPRECATED} OR (role = {Role.TYPE} AND o = {digest(_CONCEPT)});

        CREATE TABLE excluded AS SELECT DISTINCT s FROM shard_facts
        WHERE role = {Role.EXCLUDED} OR (role = {Role.TYPE} AND o IN {_hashes(classes)})
            OR (role = {Role.DEPRECATED} AND s NOT IN (FROM replaced));

        CREATE TABLE classes AS SELECT DISTINCT s FROM shard_facts WHERE role = {Role.CLASS}""")


def _classes_are_terms(db: Database) -> bool:
    """Most classes of an ontology have no instance, and most classes of a schema have."""
    [used] = db.column(f"""
        SELECT count(DISTINCT o) FROM shard_facts SEMI JOIN classes ON o = classes.s
        WHERE role = {Role.TYPE}""")
    return 3 * used <= db.column("SELECT count(*) FROM classes")[0]


def _find_redirects(db: Database) -> None:
    """Each round doubles the steps taken. What never arrives is in a cycle and stays itself."""
    db.run(f"""
        CREATE TABLE redirects AS
        SELECT s, arg_min(o, place) AS target, bool_or(role = {Role.LABEL_OF}) AS is_label
        FROM shard_facts ANTI JOIN excluded USING (s)
        WHERE role IN {among(POINTING)} AND s != o
            AND (role != {Role.REPLACED} OR s IN (FROM replaced))
        GROUP BY s""")
    db.run("CREATE TABLE redirecting AS SELECT s FROM redirects")
    for _ in range(_LONGEST_CHAIN.bit_length()):
        [moved] = db.column("""
            UPDATE redirects SET target = next.target FROM redirects AS next
            WHERE redirects.target = next.s AND redirects.target != next.target""")
        if not moved:
            break
    db.run("""
        DELETE FROM redirects WHERE target IN (FROM redirecting);
        INSERT INTO excluded SELECT s FROM redirects WHERE target IN (FROM excluded);
        DELETE FROM redirects WHERE s IN (FROM excluded)""")


def _follow_redirects(db: Database) -> None:
    """A subject's fate is to move to its target, or, if it has none, to go."""
    unmoved = (Role.SITELINKS, Role.VOCABULARY, Role.CLASS, OUTSIDE)
    settled = (*POINTING, Role.DEPRECATED, *[Role.CLASS] * _classes_are_terms(db))
    db.run(f"""
        CREATE TABLE fates AS
        SELECT s AS fated, target, is_label FROM redirects
        UNION ALL SELECT s, NULL, NULL FROM excluded;

        CREATE VIEW moved AS
        SELECT place + if(target IS NULL, 0, {_MOVED})::UBIGINT AS place,
            coalesce(target, f.s) AS s, f.s AS written_s, field, o, text,
            CASE WHEN NOT is_label AND f.role IN {among(NAMING)} THEN {Role.ALIAS}
                WHEN f.role = {Role.CLASS} THEN {Role.VOCABULARY} ELSE f.role END::UINT8 AS role
        FROM shard_facts f LEFT JOIN fates ON f.s = fated
        WHERE f.role NOT IN {among(settled)}
            AND (fated IS NULL OR target NOTNULL AND f.role NOT IN {among(unmoved)});

        CREATE TABLE resolved AS FROM moved WHERE role NOT IN {among(LINKING)};
        CREATE TABLE pointing AS
        SELECT s, written_s, role, field, o FROM moved WHERE role IN {among(LINKING)};

        INSERT INTO resolved BY NAME
        SELECT s, role, field, coalesce(target, p.o) AS o
        FROM pointing p LEFT JOIN fates ON p.o = fated
        WHERE (fated IS NULL OR target NOTNULL) AND (written_s = p.o OR s != coalesce(target, p.o));
        DROP TABLE pointing;

        CREATE TABLE names AS
        SELECT place, key, languages, coalesce(target, n.s) AS s,
            if(target IS NULL OR is_label, n.kind, {NameKind.ALIAS})::UINT8 AS kind
        FROM shard_names n LEFT JOIN fates ON n.s = fated
        WHERE fated IS NULL OR is_label
            OR target NOTNULL AND n.kind IN {among((NameKind.LABEL, NameKind.ALIAS))};
        DROP TABLE fates""")


def _narrow(db: Database, classes: Collection[str]) -> None:
    """Keeps instances whole. Their neighbours and classes keep labels but are never linked."""
    db.run(f"""
        CREATE TABLE hierarchy AS SELECT s, o FROM resolved WHERE role = {Role.SUPERCLASS};
        CREATE TABLE instances AS
        WITH RECURSIVE wanted(class) AS (
            SELECT coalesce(target, given) FROM (
                SELECT unnest([{_hashes(classes)[1:-1]}]::UBIGINT[]) AS given
            ) LEFT JOIN redirects ON s = given
            UNION SELECT s FROM hierarchy JOIN wanted ON o = class)
        SELECT DISTINCT s FROM resolved SEMI JOIN wanted ON o = class WHERE role = {Role.TYPE};

        CREATE TABLE context AS
        WITH RECURSIVE near(s) AS (
            (SELECT o FROM resolved SEMI JOIN instances USING (s) WHERE role IN {among(LINKING)}
                UNION SELECT s FROM resolved WHERE role = {Role.VOCABULARY})
            UNION SELECT o FROM hierarchy JOIN near USING (s))
        FROM near EXCEPT FROM instances;

        CREATE VIEW facts AS
        FROM resolved SEMI JOIN instances USING (s)
        UNION ALL FROM resolved SEMI JOIN context USING (s)
            WHERE role IN {among((Role.LABEL, Role.SUPERCLASS, Role.VOCABULARY))}
        UNION ALL BY NAME SELECT s, {OUTSIDE} AS role FROM context
            WHERE s IN (SELECT s FROM resolved WHERE role = {Role.LABEL});

        DELETE FROM redirects WHERE target NOT IN (FROM instances UNION ALL FROM context)""")


def _count_nodes(db: Database) -> None:
    db.run(f"""
        CREATE TABLE links AS SELECT s, number AS field, o
        FROM facts JOIN fields USING (field) WHERE facts.role IN {among(LINKING)};
        CREATE TABLE edges AS SELECT DISTINCT * FROM links;
        DROP TABLE links;

        CREATE TABLE evidence (
            s UBIGINT, state UTINYINT, marked UTINYINT, target UBIGINT,
            sitelinks DOUBLE DEFAULT 0, incoming DOUBLE DEFAULT 0, popularity DOUBLE DEFAULT 0);

        INSERT INTO evidence BY NAME SELECT s,
            max(if(role IN {among(NAMING)}, {State.ENTITY}, {State.NAMELESS})) AS state,
            min(CASE role WHEN {Role.VOCABULARY} THEN {State.VOCABULARY}
                WHEN {OUTSIDE} THEN {State.OUTSIDE} END) AS marked
        FROM facts WHERE role NOT IN ({POPULARITY}, {INCOMING}) GROUP BY s;

        INSERT INTO evidence BY NAME
        SELECT o AS s, {State.MENTIONED} AS state, count(*) AS incoming FROM edges GROUP BY o;

        INSERT INTO evidence BY NAME SELECT s, {State.REDIRECT} AS state, target FROM redirects;
        INSERT INTO evidence BY NAME SELECT target AS s, {State.MENTIONED} AS state FROM redirects;

        INSERT INTO evidence BY NAME SELECT s,
            if(role = {Role.SITELINKS}, count, 0) AS sitelinks,
            if(role = {POPULARITY}, count, 0) AS popularity,
            if(role = {INCOMING}, count, 0) AS incoming
        FROM (SELECT s, role, arg_min(greatest(0, try_cast(text AS DOUBLE)), place) AS count
            FROM facts WHERE role IN {among((Role.SITELINKS, POPULARITY, INCOMING))}
            GROUP BY s, written_s, role)
        WHERE isfinite(count);

        CREATE TABLE nodes AS
        SELECT s, coalesce(min(marked), max(state)) AS state, coalesce(max(target), s) AS target,
            sum(evidence.sitelinks) AS sitelinks, sum(evidence.sitelinks + incoming) AS degree,
            sum(popularity) AS popularity
        FROM evidence GROUP BY s HAVING max(evidence.state) IS NOT NULL;
        DROP TABLE evidence""")
