"""What the model is told."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import psycopg
import pytest

from tests.support.model import FakeModel, call
from tests.support.router import DATABASE

ONE = "SELECT 1"
SCHEMA = """
CREATE TYPE grade AS ENUM ('灰氢', 'it''s green');
CREATE DOMAIN mass AS numeric(8, 2) NOT NULL;
CREATE TABLE batches (
    id integer PRIMARY KEY,
    station_id integer NOT NULL REFERENCES stations,
    contract_id integer REFERENCES supplier_contracts,
    grades grade[],
    weight mass,
    state text CHECK (state IN ('open', 'shut')),
    hidden_cost numeric CHECK (hidden_cost > 0)
);
COMMENT ON TABLE batches IS '批次';
COMMENT ON COLUMN batches.grades IS E'氢气\\n等级';
CREATE VIEW open_batches AS SELECT id FROM batches WHERE hidden_cost > 1;
CREATE TABLE readings (day date) PARTITION BY RANGE (day);
CREATE TABLE readings_2026 PARTITION OF readings DEFAULT;
GRANT SELECT (id, station_id, contract_id, grades, weight, state) ON batches TO chatbot_reader;
GRANT SELECT ON open_batches, readings, readings_2026 TO chatbot_reader;
"""
HUNDREDS = """
DO $$ BEGIN FOR n IN 1..400 LOOP
    EXECUTE format('CREATE TABLE ledger_%s (id integer, station_id integer REFERENCES stations,
                    created_at timestamptz, updated_at timestamptz, note text, total numeric)', n);
END LOOP; END $$;
DO $$ BEGIN FOR n IN 1..150 LOOP
    EXECUTE format('CREATE TABLE %I (LIKE ledger_1, owner integer REFERENCES stations)',
                   'book_' || translate(n::text, '0123456789', 'qjxkvwzfgh'));
END LOOP; END $$;
CREATE TABLE zone_makers (id integer PRIMARY KEY, title text);
CREATE TABLE zone_compressors (id integer PRIMARY KEY, made_by integer REFERENCES zone_makers);
CREATE TABLE zz_link (a integer REFERENCES zone_compressors, b integer REFERENCES stations);
CREATE TABLE zz_faults (LIKE ledger_1, severity integer, cause text, remedy text, fixed_on date,
                        reported_by text);
COMMENT ON TABLE zz_faults IS '设备故障记录';
"""


@pytest.fixture(scope="module")
def hundreds_url(postgres, new_database):
    return postgres.url(new_database(HUNDREDS))


async def test_the_schema_shows_only_what_may_be_read(connect, postgres, new_database):
    tables = ["stations", "*batches", "FleetVehicles", "staff_salaries", "readings*"]
    database = connect(postgres.url(new_database(SCHEMA), "chatbot_reader"), tables=tables)

    await database.rows(ONE)

    for shown in [
        "CREATE TABLE batches ( -- 批次",
        "station_id integer NOT NULL,",
        "grades grade[], -- 氢气 等级; one of '灰氢', 'it''s green'",
        "weight numeric(8,2) NOT NULL,",
        "PRIMARY KEY (id)",
        "FOREIGN KEY (station_id) REFERENCES stations(id)",
        "'shut'",
        "CREATE VIEW open_batches",
        "CREATE TABLE readings (",
        'CREATE TABLE "FleetVehicles" (\n  "VehicleId" integer',
    ]:
        assert shown in database.prompt
    for hidden in ["hidden_cost", "supplier_contracts", "staff_salaries", "meters", "_2026"]:
        assert hidden not in database.prompt


async def test_only_the_last_message_varies(connect, cases_url, model):
    example = {"question": "Open stations?", "sql": "SELECT 42"}
    zone = "Pacific/Kiritimati"
    database = connect(cases_url, timezone=zone, notes="Stock is in kg.", examples=[example])
    turns = [{"role": "user", "content": "本月订单？"}, {"role": "assistant"}, "junk"]

    await database.rows(ONE)
    [row] = await database.rows("SELECT current_date", question="那上个月的呢？", turns=turns)

    (system, _), (same_system, user) = (body["messages"] for body in model.bodies)
    assert system == same_system
    for part in ["PostgreSQL", "Stock is in kg.", "Open stations?", "SELECT 42"]:
        assert part in system["content"]
    assert row["current_date"] == datetime.now(ZoneInfo(zone)).date().isoformat()
    for part in [row["current_date"], zone, "本月订单？"]:
        assert part in user["content"]
    assert user["content"].endswith("那上个月的呢？")
    body = model.bodies[-1]
    assert (body["temperature"], body.get("stream", False), body.get("tools")) == (0, False, None)


async def test_the_schema_is_cached_until_a_query_fails(connect, postgres, new_database):
    name = new_database()
    database = connect(postgres.url(name))
    await database.rows(ONE)
    postgres.execute("ALTER TABLE stations RENAME city TO town", name)

    await database.rows(ONE)
    assert "town" not in database.prompt
    await database.ask("SELECT city FROM stations", ONE)
    assert "town text" in database.prompt


@pytest.mark.parametrize(
    ("question", "earlier", "needed"),
    [
        ("Compressors by station", "", ["zone_compressors", "zone_makers", "zz_link", "stations"]),
        ("最近有哪些故障？", "", ["zz_faults"]),
        ("那上个月呢？", "本月的设备故障", ["zz_faults"]),
    ],
)
async def test_among_hundreds_of_tables_the_needed_ones_are_shown(
    question, earlier, needed, connect, hundreds_url
):
    database = connect(hundreds_url, tables=["*"])

    await database.rows(ONE, question=question, turns=[{"role": "user", "content": earlier}])

    assert [name for name in needed if f"CREATE TABLE {name} (" not in database.prompt] == []
    assert database.prompt.count("CREATE TABLE") < 200
    assert len(database.prompt) < 48_000


async def test_a_table_that_the_model_names_is_shown_on_its_next_try(connect, hundreds_url, model):
    database = connect(hundreds_url, tables=["*"])

    await database.ask("SELECT level FROM zz_faults", ONE, question="Any breakdowns?")

    first = "".join(message["content"] for message in model.bodies[0]["messages"])
    assert "zz_faults" in first and "severity" not in first
    assert "severity" in database.prompt


async def test_no_usable_table_costs_no_model_call(connect, cases_url, model):
    assert "nothing matches `tables`" in await connect(cases_url, tables=["gone"]).error(ONE)
    assert model.requests == []


async def test_the_model_may_choose_tables_from_the_index(connect, hundreds_url, model):
    database = connect(hundreds_url, tables=["*"])

    outcome = await database.ask("**TABLES:** zz_faults, nothing", ONE, question="Breakdowns?")

    (index, first), (same_index, second) = (body["messages"] for body in model.bodies)
    assert outcome.result["sql"] == ONE and index == same_index
    assert "zz_faults 设备故障记录" in index["content"]
    assert "ledger_1 … ledger_400 (400 alike)" in index["content"]
    assert "may be the wrong tables" in first["content"]
    assert second["content"].split("\n\n")[1].startswith("Tables:\nCREATE TABLE zz_faults (")


async def test_a_model_that_only_ever_asks_for_tables_is_stopped(connect, hundreds_url, model):
    assert "no SQL" in await connect(hundreds_url, tables=["*"]).error("TABLES: stations")
    assert len(model.requests) == 9


@pytest.mark.parametrize(
    "settings",
    [
        {"notes": "库存按千克计。停机损失是zz_faults.total之和。"},
        {"examples": [{"question": "去年的停机损失", "sql": "SELECT sum(total) FROM zz_faults"}]},
    ],
)
async def test_notes_and_examples_lead_to_their_tables(settings, connect, hundreds_url):
    outcome = await connect(hundreds_url, tables=["*"], **settings).call(schema_for="停机损失？")

    assert outcome.result["for_question"].startswith("Tables:\nCREATE TABLE zz_faults (")


async def test_of_many_examples_those_like_the_question_are_shown(connect, cases_url, model):
    examples = [{"question": f"Meter report {n}", "sql": f"SELECT {n}"} for n in range(50)]
    examples[30:30] = [{"question": "各站点的库存周转天数", "sql": "SELECT 'turnover'"}]

    await connect(cases_url, examples=examples).rows(ONE, question="上海的周转天数是多少？")

    system, user = (message["content"] for message in model.bodies[0]["messages"])
    assert "Example:" not in system and user.count("Example:") == 5
    assert "turnover" in user.rpartition("Example:")[2]


async def test_the_notes_also_reach_the_model_that_words_the_answer(connect, cases_url):
    outcome = await connect(cases_url, notes="Amounts are in cents.").ask(ONE)

    assert outcome.notices == ["The notes on this database say: Amounts are in cents."]


async def test_a_key_that_only_the_partitions_declare_is_shown_once(
    connect, postgres, new_database
):
    name = new_database("""
        CREATE TABLE payments (day date, station integer) PARTITION BY RANGE (day);
        CREATE TABLE old (station integer REFERENCES stations, day date);
        ALTER TABLE payments ATTACH PARTITION old FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
        CREATE TABLE new PARTITION OF payments (FOREIGN KEY (station) REFERENCES stations) DEFAULT;
    """)
    database = connect(postgres.url(name), tables=["payments", "stations"])

    await database.rows(ONE)

    assert database.prompt.count("FOREIGN KEY (station) REFERENCES stations(id)") == 1


async def test_an_open_truncate_of_one_table_spares_the_others(connect, postgres, new_database):
    url = postgres.url(new_database("ALTER TABLE refuel_orders ADD CHECK (kg > 0)"))
    with psycopg.connect(url) as job:
        job.execute("TRUNCATE refuel_orders, meters")

        assert await connect(url).rows("SELECT count(*) FROM stations") == [{"count": 5}]


def test_a_database_may_have_its_own_model(router, model, cases_url):
    with FakeModel(ONE) as other:
        model.will(call("query_data", question="One?"), "One.")
        running = router(
            databases={"db": DATABASE | {"model": "coder"}},
            models={"coder": other.settings},
            secrets={"DATABASE_URL": cases_url},
        )

        assert running.ask("One?").text == "One."
        assert (len(model.requests), len(other.requests)) == (2, 1)


async def test_a_caller_gets_the_index_and_then_the_tables_that_it_names(connect, hundreds_url):
    database = connect(hundreds_url, tables=["*"])

    first = (await database.call(schema_for="Any breakdowns?")).result
    second = (await database.call(schema_for='public.zz_faults, "FleetVehicles"')).result

    assert "zz_faults 设备故障记录" in first["schema"] and "zz_faults" not in second["schema"]
    shown = re.findall(r"CREATE TABLE (\S+)", second["for_question"])
    assert shown[:2] == ["zz_faults", '"FleetVehicles"']


async def test_a_follow_up_is_shown_the_query_behind_the_last_answer(connect, cases_url):
    database, sql = connect(cases_url), f"SELECT {'1 + ' * 400}1 FROM stations"

    await database.rows(ONE, turns=[{"role": "assistant", "content": "401.", "sql": [sql, 7]}])

    assert f'"sql": ["{sql}"]' in database.prompt


async def test_the_last_six_messages_are_shown_and_the_question_once(connect, cases_url):
    database = connect(cases_url)
    turns = [{"role": "user", "content": f"Message {n}."} for n in range(8)]

    await database.rows(ONE, question="Message 7.", turns=turns)

    assert re.findall(r"Message (\d)", database.prompt) == list("1234567")


@pytest.mark.parametrize(
    ("question", "repeated"),
    [
        ("大单有几笔？", ["orders: 大单 = 加氢量不少于 30 千克"]),
        ("谁的年检要到期？", ["vehicles.state: 年检状态：A 有效，D 即将到期，R 复检中"]),
        ("Which dispatches were late?", ["Notes: Late is 4.5 hours, e.g. 1 to 6"]),
        ("Hello 单", []),
    ],
)
async def test_what_explains_a_questions_words_is_repeated_beside_it(
    connect, hydrogen_url, model, question, repeated
):
    notes = "Amounts are in yuan. Late is\n4.5 hours, e.g. 1 to 6. A shift starts at six."
    await connect(hydrogen_url, tables=["*"], notes=notes).rows(ONE, question=question)

    before = model.bodies[0]["messages"][1]["content"].partition("Question:")[0]
    assert before.partition("share words with the question:")[2].strip().splitlines() == repeated
