import pytest

from specwire.evals.cases import Case, load_cases
from specwire.evals.scoring import score
from specwire.evals.transcript import Call, Transcript
from specwire.settings import load_settings
from specwire.stack.compiler import compile_catalog
from tests.support.needs import ROOT

DATABASE = "query_hydrogen_business_data"


@pytest.mark.parametrize(
    ("named", "is_right"),
    [(["notices_posted"], True), ([DATABASE, "listPosts"], True), ([DATABASE], False)],
)
def test_a_saved_answer_counts_as_itself_or_as_the_tools_that_it_calls(named, is_right):
    tools = compile_catalog(load_settings(ROOT / "specwire.toml"))[0].tools
    rows = [{"notices": 5}]
    call = Call(name="notices_posted", arguments={}, ok=True, output={"rows": rows})
    case = Case.model_construct(question="How many?", tools=tuple(named))
    misses = score(case, Transcript(calls=[call]), rows, tools).misses
    assert (misses["routing"] is None, misses["sql"]) == (is_right, None)


@pytest.mark.parametrize(
    ("named", "is_right"),
    [
        (["listPosts", "getUser"], True),
        (["listPosts", "getUser", "for_each"], True),
        (["listPosts"], False),
    ],
)
def test_for_each_counts_as_the_tool_that_it_calls(named, is_right, tmp_path):
    settings = load_settings(ROOT / "specwire.toml")
    tools = compile_catalog(settings)[0].tools
    (tmp_path / "cases.toml").write_text(f'[[case]]\nquestion = "Who?"\ntools = {named}')
    [case] = load_cases(tmp_path / "cases.toml", tools, settings)
    calls = [Call("listPosts", {}), Call("for_each", {"tool": "getUser", "sql": "FROM t1"})]
    assert (score(case, Transcript(calls=calls), None, tools).miss is None) == is_right
