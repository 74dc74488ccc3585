from tests.frontends import mcp_support as mcp
from tests.support.model import call
from tests.support.router import DATABASE, tool_results


def test_chat_has_the_verified_line_and_mcp_the_same_rows(router, model, engine, cases_url):
    metrics = {"orders": {"description": "Orders", "table": "refuel_orders", "value": "count(*)"}}
    database = DATABASE | {"tables": ["stations", "refuel_orders"], "metrics": metrics}
    database |= {"engine": engine.name, "dimensions": {"city": "stations.city"}}
    running = router(databases={"db": database}, secrets={"DATABASE_URL": cases_url})
    arguments = {"metrics": ["orders"], "where": {"city": ["shanghai"]}}
    [row] = mcp.content(running, "db_metrics", arguments)["rows"]
    model.will(call("db_metrics", **arguments), f"There are {row['orders']}.")
    chunks = running.ask("How many orders has Shanghai?").chunks
    [line] = [each["part"] for each in chunks if each.get("part", {}).get("type") == "verified"]
    assert tool_results(model.bodies[-1])[-1]["rows"] == [row]
    assert (line["names"], line["arguments"]["where"]) == (["orders"], {"city": ["Shanghai"]})


def test_a_model_that_gives_up_on_a_wrong_call_is_asked_once_to_correct_it(
    router, model, engine, cases_url
):
    metrics = {"sites": {"description": "Sites", "table": "stations", "value": "count(*)"}}
    database = DATABASE | {"tables": ["stations"], "metrics": metrics, "engine": engine.name}
    running = router(databases={"db": database}, secrets={"DATABASE_URL": cases_url})
    wrong = call("db_metrics", metrics=["sites"], period="today")
    model.will(wrong, "I cannot say.", call("db_metrics", metrics=["sites"]), "Some.")
    assert running.ask("How many?").text.startswith("I cannot say.\n\nSome.")
    assert "That call failed" in model.bodies[2]["messages"][-1]["content"]
