import pytest

from specwire.evals.cases import Case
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
