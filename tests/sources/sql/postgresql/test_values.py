"""With `values`, the model sees how things are spelled in the rows."""

import math

import psycopg
import pytest

from specwire.demo.postgres import MANAGER, load_example
from specwire.sources.sql.postgresql.tokens import tokenize
from specwire.sources.sql.values import lookup
from specwire.sources.sql.values.filters import filters_of
from specwire.sources.sql.values.matching import ColumnValues

ONE = "SELECT 1"
COUNT = "SELECT count(*) FROM stations WHERE city = '{}'".format
SITES = """
CREATE TABLE sites AS
SELECT chr(20000 + n % 317) || chr(21000 + n / 317) || '浦东加氢站' AS name
FROM generate_series(1, 100000) n
UNION ALL VALUES ('浦东临港加氢站'), ('O''Hare Harbour Depot'), ('Russell Street');
CREATE TABLE events AS
SELECT CASE WHEN n < 200000 THEN 'old' ELSE 'new' END AS kind FROM generate_series(1, 320000) n;
CREATE VIEW slow AS SELECT pg_sleep(60)::text AS word;
ANALYZE sites, events;
"""


@pytest.fixture(autouse=True)
def _time_enough(monkeypatch):
    """What is found must not depend on how busy the machine is."""
    for name in ["READ_SECONDS", "COLD_READ_SECONDS"]:
        monkeypatch.setattr(lookup, name, 30)


@pytest.fixture(scope="module")
def sites_url(postgres, new_database):
    return postgres.url(new_database(SITES))


@pytest.fixture
def hydrogen(connect, hydrogen_url):
    return connect(hydrogen_url, tables=["*"], values=True)


async def test_without_the_setting_no_row_reaches_a_prompt(connect, cases_url, model):
    database = connect(cases_url)

    outcome = await database.ask(COUNT("foshan"), question="Harbour in foshan?")

    assert "Foshan" not in database.prompt + str(outcome) and "Hub" not in database.prompt
    assert len(model.requests) == 1


async def test_a_column_with_few_values_shows_them_all(connect, cases_url, model):
    await connect(cases_url, values=["stations.city", "能源价格.品类"]).rows(ONE)

    system, user = (message["content"] for message in model.bodies[0]["messages"])
    assert "stations.city: 'Beijing', 'Foshan', 'Shanghai'\n" in user
    assert """"能源价格"."品类": '氢气', '液氢', '电'""" in user
    assert "Harbour" not in user and "Foshan" not in system


async def test_a_questions_words_are_found_among_100_000_names(connect, sites_url):
    database = connect(sites_url, tables=["sites"], values=True)

    for question, first in {
        "临港的库存还有多少？": "浦东临港加氢站",
        "浦东的临港加氢站上个月卖了多少": "浦东临港加氢站",
        "What did ＨＡＲＢＯＵＲ sell?": "O''Hare Harbour Depot",
    }.items():
        await database.rows(ONE, question=question)

        assert f"sites.name: '{first}'" in database.prompt
        assert "Russell" not in database.prompt and len(database.prompt) < 3000


async def test_a_name_that_the_chat_model_translated_is_still_found(connect, sites_url):
    database = connect(sites_url, tables=["sites"], values=True)

    await database.rows(ONE, question="Lingang?", turns=[{"role": "user", "content": "临港呢"}])

    assert "浦东临港加氢站" in database.prompt


async def test_a_large_table_is_sampled_throughout_and_says_so(connect, sites_url):
    outcome = await connect(sites_url, tables=["events"], values=True).call(schema_for="")

    assert "events.kind, among others: 'new', 'old'" in outcome.result["for_question"]


async def test_a_slow_column_does_not_fail_the_question(connect, sites_url, monkeypatch):
    monkeypatch.setattr(lookup, "COLD_READ_SECONDS", 0.2)
    monkeypatch.setattr(lookup, "READ_SECONDS", 0.2)

    assert await connect(sites_url, tables=["slow"], values=True, timeout=600).rows(ONE)


async def test_a_column_that_cannot_be_read_spares_the_others(connect, postgres, new_database):
    url = postgres.url(new_database("CREATE VIEW a AS SELECT (1 / (id - id))::text FROM meters"))
    database = connect(url, tables=["a", "stations"], values=True)

    await database.rows(ONE)

    assert "'Foshan'" in database.prompt


async def test_a_locked_table_spares_the_others(connect, postgres, new_database, monkeypatch):
    monkeypatch.setattr(lookup, "COLD_READ_SECONDS", 7)
    url = postgres.url(new_database("CREATE TABLE a (b text, c text, d text, e text)"))
    database = connect(url, tables=["a", "stations"], values=True)

    with psycopg.connect(url) as migration:
        migration.execute("TRUNCATE a")
        await database.rows(ONE)

    assert "'Foshan'" in database.prompt


async def test_a_wrong_spelling_gets_the_nearest_values_and_one_more_try(hydrogen, model):
    outcome = await hydrogen.ask(COUNT("Foshan"), COUNT("佛山"))

    advice = model.bodies[1]["messages"][-1]["content"]
    assert "No stored value of stations.city matches 'Foshan'" in advice and "'佛山'" in advice
    assert outcome.result["rows"] == [{"count": 2}]
    assert "Tell the user which stored value" in outcome.notices[-1]


async def test_a_shortened_name_gets_only_the_names_that_hold_it(hydrogen):
    outcome = await hydrogen.call(sql="SELECT * FROM stations WHERE name = '安亭加氢站'")

    assert outcome.notices[1].endswith("The nearest are stations.name: '嘉定安亭加氢站'.")


@pytest.mark.parametrize(
    "second",
    [
        COUNT("深圳"),
        COUNT("Shenzhen"),
        "SELECT count(*) FROM stations",
        "CANNOT_ANSWER: none",
        "SELECT 'a' + b",
    ],
)
async def test_a_true_none_stays_none(second, hydrogen, model):
    outcome = await hydrogen.ask(COUNT("深圳"), second)

    assert outcome.result == {"sql": COUNT("深圳"), "rows": [{"count": 0}]}
    assert outcome.notices[0].startswith("No stored value of stations.city matches '深圳'.")
    assert len(model.requests) == 2


async def test_nothing_found_with_stored_values_costs_no_second_try(hydrogen, model):
    assert await hydrogen.rows(COUNT("佛山") + " AND stock_kg < 0") == [{"count": 0}]
    assert len(model.requests) == 1


async def test_a_callers_own_query_gets_the_nearest_values_too(hydrogen):
    outcome = await hydrogen.call(sql="SELECT sum(stock_kg) FROM stations s WHERE s.city = '临港'")

    assert "stations.name: '浦东临港加氢站'" in outcome.notices[1]
    assert "query again" in outcome.notices[2]


async def test_a_value_past_the_sample_is_searched_in_the_table(connect, postgres, new_database):
    name = new_database("""
        CREATE TABLE many AS SELECT 'n' || n AS name FROM generate_series(1, 300000) n;
        INSERT INTO many VALUES ('浦东临港加氢站');
    """)
    database = connect(postgres.url(name), tables=["many"], values=True)

    outcome = await database.call(sql="SELECT * FROM many WHERE name = '临港'")

    assert "The nearest are many.name: '浦东临港加氢站'" in outcome.notices[1]


async def test_under_identity_only_the_callers_present_rows_are_shown(connect, postgres, model):
    load_example(postgres, "own_values")
    url = postgres.url("own_values", MANAGER)
    values = ["*.*", "stations.name", "stations.city"]
    database = connect(url, tables=["*"], values=values, identity=True)
    await database.rows(ONE, caller="manager-shanghai")
    assert "浦东临港加氢站" in database.prompt

    outcome = await database.ask(COUNT("上海市"), question="临港？", caller="manager-foshan")

    assert "南海丹灶加氢站" in database.prompt and "The nearest are" in database.prompt
    for text in ["浦东", "沪A", "manager-shanghai", "上海公交"]:
        assert text not in database.prompt + str(outcome)
    with psycopg.connect(postgres.url("own_values")) as owner:
        owner.execute("UPDATE stations SET manager = 'another' WHERE name LIKE '浦东%'")
    await database.rows(ONE, caller="manager-shanghai")
    assert "浦东" not in database.prompt
    postgres.execute("ALTER TABLE stations DISABLE ROW LEVEL SECURITY", "own_values")
    await database.rows(ONE, caller="manager-shanghai")
    assert "南海" not in database.prompt


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("s.city = 'a''b'", [("s", "city", (), "=", "a'b")]),
        ("'a' = s.city", [("s", "city", (), "=", "a")]),
        ("city IN ('a', 'b')", [(None, "city", (), "=", "a"), (None, "city", (), "=", "b")]),
        ("city::text = ANY (ARRAY['a'])", [(None, "city", (), "=", "a")]),
        ("LOWER(s.\"City\") LIKE '%a'", [("s", "City", ("lower",), "LIKE", "%a")]),
        ("city <> 'a' AND city > 'b' AND left(city, 1) = 'c' AND city LIKE 'd' || name", []),
        (
            "lower(trim(city)) LIKE lower('D' || '%')",
            [(None, "city", ("trim", "lower"), "LIKE", "d%")],
        ),
    ],
)
def test_the_filters_of_a_query(condition, found):
    filters = filters_of(list(tokenize(f"SELECT 'label' FROM t WHERE {condition}")))

    assert [tuple(vars(each).values())[:-1] for each in filters] == found


@pytest.mark.parametrize(
    ("literal", "nearest"),
    [("上海", "上海市"), ("临港站", "浦东临港加氢站"), ("Fosan", "Foshan"), ("izmir", "İzmir")],
)
def test_the_nearest_spelling(literal, nearest):
    names = ["İzmir", "上海市", "上海市浦东新区", "浦东临港加氢站", "Foshan", "Fossil Creek"]
    values = ColumnValues("\n".join(names), is_complete=True)

    assert values.nearest(literal)[0] == nearest


def test_a_whole_value_is_found_among_thousands_that_contain_it():
    values = ColumnValues(
        "\n".join([*(f"上海{n}号" for n in range(5000)), "上海"]), is_complete=True
    )

    found = values.named_in("上海有几个", math.inf)

    assert max(found, key=found.get) == "上海"


async def test_a_listed_value_that_the_question_names_is_pointed_out(hydrogen):
    await hydrogen.rows(ONE, question="佛山 has a state?")

    assert f"{lookup._MATCHED}\nstations.city: '佛山'\n\n" in hydrogen.prompt


async def test_code_puts_the_stored_value_in_place_of_a_synonym(connect, hydrogen_url, model):
    city = {"column": "stations.city", "synonyms": {"Foshan": "佛山"}}
    metrics = {"n": {"description": "", "table": "stations", "value": "count(*)"}}
    database = connect(
        hydrogen_url, tables=["*"], values=True, dimensions={"city": city}, metrics=metrics
    )
    assert await database.rows(COUNT("foshan"), question="In Foshan?") == [{"count": 2}]
    assert len(model.requests) == 1
    assert "stations.city: '佛山'" in database.prompt.partition("may name")[2]


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("SELECT count(*) FROM stations s WHERE s.city IN ('上海', 'Foshan')", 5),
        ("SELECT count(*) FROM (SELECT 'Foshan' AS city) x WHERE x.city = 'Foshan'", 1),
        (
            "SELECT count(*) FROM stations s, (SELECT initcap('foshan') AS city) x"
            " WHERE s.city = 'Foshan' AND x.city = 'Foshan'",
            2,
        ),
        ("SELECT count(*) FROM stations WHERE city <> 'Foshan' AND city = '佛山'", 0),
        ("SELECT count(*) FROM stations WHERE city NOT IN ('Foshan') AND city = '佛山'", 0),
    ],
)
async def test_a_synonym_is_replaced_beside_other_values_and_only_in_its_table(
    connect, hydrogen_url, sql, count
):
    city = {"column": "stations.city", "synonyms": {"Foshan": "佛山"}}
    metrics = {"n": {"description": "", "table": "stations", "value": "count(*)"}}
    database = connect(hydrogen_url, tables=["*"], dimensions={"city": city}, metrics=metrics)
    assert await database.rows(sql) == [{"count": count}]


async def test_a_string_that_is_not_stored_is_found_among_many_that_are(hydrogen):
    cities = ("上海", "佛山", "北京", "广州", "武汉", "Chengdu")
    counts = ", ".join(f"count(*) FILTER (WHERE city = '{c}') AS \"{c}\"" for c in cities)
    result = await hydrogen.call(sql=f"SELECT {counts} FROM stations")
    assert "No stored value of stations.city matches 'Chengdu'" in " ".join(result.notices)


async def test_a_listed_value_is_repeated_for_its_short_name(connect, hydrogen_url):
    database = connect(hydrogen_url, tables=["*"], values=["stations.name", "dispatches.supplier"])
    await database.rows(ONE, question="临港站从每个氢源收到多少？")
    named = database.prompt.partition("may name")[2]
    assert "浦东临港加氢站" in named and "东海化工氢源" not in named
