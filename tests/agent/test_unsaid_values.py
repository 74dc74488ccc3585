"""A filter that nobody asked for gives true rows, and a wrong answer."""

import pytest

from tests.support.model import call
from tests.support.router import DATABASE, assistant, tool_results

CITY = {
    "column": "stations.city",
    "synonyms": {"Foshan": "佛山", "Canton City": "广州", "Shanghai": "上海"},
}
COUNT = "SELECT count(*) AS n FROM stations"
LOW = {
    "description": "Stations that are low.",
    "parameters": {"kg": {"type": "number", "default": 400}},
    "calls": [{"name": DATABASE["tool"], "arguments": {"sql": f"{COUNT} WHERE stock_kg < $kg"}}],
}


@pytest.fixture
def start(router, hydrogen_url):
    def started(model=None, **settings):
        metrics = {"sites": {"description": "", "table": "stations", "value": "count(*)"}}
        database = DATABASE | {"tables": ["stations"], "metrics": metrics}
        return router(
            databases={"db": database | {"dimensions": {"city": CITY}} | settings},
            answers={"low": LOW},
            model=model or {},
            chat={"timezone": "Asia/Shanghai"},
            secrets={"DATABASE_URL": hydrogen_url},
        )

    return started


def sites_in(city):
    return call("db_metrics", metrics=["sites"], where={"city": [city]})


def keys(answer):
    parts = [each["part"] for each in answer.chunks if "part" in each]
    return [part.get("key", part["type"]) for part in parts]


@pytest.mark.parametrize("routing", [{}, {"routing": "two-pass"}])
def test_a_call_with_another_city_does_not_run_and_the_model_is_told(start, model, routing):
    model.will(sites_in("Canton City"), sites_in("佛山"), "There are 2.")
    answer = start(routing).ask("How many in Foshan?")
    told = model.bodies[1]["messages"][-1]["content"]
    assert "did not say 广州" in told and "The user said 佛山" in told
    assert [each.get("rows") for each in tool_results(model.bodies[2])] == [[{"sites": 2}]]
    assert "From the server" not in str(model.bodies[2])
    assert keys(answer) == ["verified"]


def test_a_reply_with_no_call_is_not_read_and_the_first_call_runs(start, model):
    model.will(sites_in("广州"), "There are 99.", "There is 1.")
    answer = start().ask("How many in Shenzhen?")
    assert answer.text.startswith("There is 1.") and keys(answer) == ["not_said"]


@pytest.mark.parametrize("city", ["广州", "上海"])  # the prompt's time zone names no city
def test_where_the_model_insists_the_user_is_told_and_nothing_is_verified(start, model, city):
    model.will(sites_in(city), sites_in(city), "Some.")
    answer = start().ask("How many in Shenzhen?")
    assert answer.text.endswith(f"chosen by {city}, which your question does not name.")
    assert keys(answer) == ["not_said"]


@pytest.mark.parametrize(
    ("messages", "settings"),
    [
        (["广州市有几个？"], {}),
        (["How many in canton?"], {}),
        (["Which city is new?", assistant("广州 is."), "How many are there?"], {}),
        (["How many at home?"], {"notes": "Our home is 广州."}),
    ],
)
def test_a_value_that_was_said_in_any_way_costs_no_request(start, model, messages, settings):
    model.will(sites_in("广州"), "1.")
    assert keys(start(**settings).ask(*messages)) == ["verified"]
    assert len(model.bodies) == 2


def test_a_value_from_an_earlier_result_needs_no_note(start, model):
    by_city = call("db_metrics", metrics=["sites"], by=["city"])
    model.will(by_city, sites_in("广州"), "There is 1.")
    assert keys(start().ask("How many in the smallest city?")) == ["verified"]


@pytest.mark.parametrize(("second", "notices"), [("深圳", []), ("广州", ["not_said"])])
def test_the_sql_step_is_asked_once_to_keep_to_the_question(start, model, second, notices):
    first, again = (f"```sql\n{COUNT} WHERE city = '{each}'\n```" for each in ("广州", second))
    model.will(call(DATABASE["tool"], question="深圳有几个？"), first, again, "好。")
    answer = start().ask("深圳有几个？")
    assert "does not name '广州'" in model.bodies[2]["messages"][-1]["content"]
    assert second in tool_results(model.bodies[3])[0]["sql"]
    assert keys(answer) == notices


def test_a_schema_is_not_yet_data(start, model):
    model.will(call(DATABASE["tool"], schema_for="stations"), sites_in("广州"), "Some.")
    start(sql_by="chat").ask("How many in Shenzhen?")
    assert "did not say 广州" in model.bodies[2]["messages"][-1]["content"]


def test_sql_that_the_chat_model_writes_is_checked_too(start, model):
    query = call(DATABASE["tool"], sql=f"{COUNT} WHERE city LIKE '%广州%'")
    model.will(query, query, "There is 1.")
    assert keys(start(sql_by="chat").ask("How many in Shenzhen?")) == ["not_said"]
    assert "did not say 广州" in model.bodies[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("kg", "question", "is_made_up"),
    [
        (0, "Which are shut?", True),
        (400, "Which are low?", False),
        (1200, "Under 1,200 kg?", False),
    ],
)
def test_a_made_up_number_for_a_saved_answer_is_questioned(start, model, kg, question, is_made_up):
    model.will(call("low", kg=kg), "None.")
    start().ask(question)
    told = model.bodies[1]["messages"][-1]["content"]
    assert ("did not say kg = 0" in told and DATABASE["tool"] in told) == is_made_up


def test_the_values_of_another_database_are_neither_questioned_nor_told(
    router, model, hydrogen_url
):
    metrics = {"sites": {"description": "", "table": "stations", "value": "count(*)"}}
    names = {"column": "stations.city", "synonyms": {"target": "Acme", "Peking": "北京"}}
    own = DATABASE | {"metrics": metrics, "dimensions": {"city": CITY}}
    closed = own | {"tool": "deals", "groups": ["board"], "dimensions": {"city": names}}
    running = router(
        databases={"db": own, "closed": closed},
        access={"keys_secret": "KEYS", "keys": {"bo": {"groups": ["board"]}}},
        secrets={"DATABASE_URL": hydrogen_url, "KEYS": '{"ann": "a", "bo": "b"}'},
    )
    model.will(sites_in("广州"), sites_in("广州"), "Some.")
    running.ask("How many at the target?", key="a")
    assert "did not say 广州" in str(model.bodies[1]) and "Acme" not in str(model.bodies)
    model.will(sites_in("北京"), "Some.")
    assert keys(running.ask("How many in the capital?", key="b")) == ["verified"]


def test_a_value_that_a_query_only_labels_is_no_filter(start, model):
    label = "CASE city WHEN '广州' THEN 'Canton City' ELSE 'Foshan' END"
    model.will(call(DATABASE["tool"], sql=f"SELECT DISTINCT {label} FROM stations"), "Two.")
    assert keys(start(sql_by="chat").ask("Where are we?")) == []
    assert len(model.bodies) == 2
