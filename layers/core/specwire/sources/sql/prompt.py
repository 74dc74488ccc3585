"""What the model is told. The first part never varies, so a provider can cache it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from specwire.core.periods import periods_in
from specwire.core.sql_tool import SCHEMA_FOR
from specwire.core.tools import Json
from specwire.core.truncation import both_ends
from specwire.models.messages import AssistantMessage, Message, SystemMessage, UserMessage
from specwire.search.ranking import build_postings, scores
from specwire.search.terms import terms
from specwire.settings.databases import DatabaseSettings, SqlExample
from specwire.sources.sql.dialect import Dialect
from specwire.sources.sql.extraction import ASSUMPTION, CANNOT_ANSWER, QUESTION, TABLES
from specwire.sources.sql.meanings import meanings_for
from specwire.sources.sql.metrics.definition import definitions_for_sql
from specwire.sources.sql.schema import Table

SCHEMA_CHARS = 32_000
FEW_EXAMPLES = 8
CHOSEN_EXAMPLES = 5

_MESSAGES = 6
_MESSAGE_CHARS = 1_000
_QUERIES = 3  # of one earlier answer
_REPLY_CHARS = 6_000
_TASK = f"""\
You write one read-only {{dialect}} query that answers a question. Reply with the query alone, in \
a ```sql fence. If these tables cannot answer the question, or it asks to change data, do not \
guess: reply "{CANNOT_ANSWER}: " and one sentence that says why, in the question's language.
If the question has readings that give different answers, and no note, comment or earlier message \
settles it, take the likely one, and after the fence write "{ASSUMPTION}: " and that reading, in \
one sentence in the question's language. Only if none is likely, write no query: reply \
"{QUESTION}: " and a question for the user, then each reading on a line that starts with "- "."""
# No rule has a sample condition, since a small model copies it into every query.
_RULES = """\
- Use only the tables and columns that you are shown, with their names quoted as they are there. \
Use standard {dialect} functions only; the system catalogs are closed.
- Compute totals, counts and rankings in SQL. Put the most useful rows first, and add a LIMIT only \
where the question asks for so many. Prefer names to bare ids, and give each computed column an \
alias.
- The query runs in the user's time zone, so current_date is their today. Where the question \
names a period, filter on both its start and its end, as a half-open range.
- Filter on all that the question asks for, and on nothing else unless a comment or a note says so.
- {advice}"""
_IDENTITY_RULE = """\
- The database shows only the asking user's rows, so "my" and "our" need no filter."""
_INDEX = "The index of tables. Each question comes with the definitions of those that seem to fit:"
_PERIODS = (
    "The calendar, for a question that names one of these periods, unless a note says otherwise:"
)
_BACKGROUND = (
    "The conversation so far. If the question follows up on it, keep the subject, the filters and"
    " the period that the question does not change. If the user has replied to a question, take"
    " that reading. `sql` is what ran for that answer:"
)
_ASK_IN_A_REPLY = (
    f'To see other tables of the index first, reply only "{TABLES}: " and their names.'
    " Do so before you guess, or say that there is no answer."
)
_ASK_IN_A_CALL = f"To see other tables of the index, give their names as `{SCHEMA_FOR}`."
_NO_WORD_MATCHES = (
    "No table's name or comment shares a word with the question, so these may be the wrong tables."
    " Look through the index first."
)


@dataclass(frozen=True)
class ShownValues:
    """Paragraphs on the stored values."""

    listed: str = ""  # the same for every question
    named: str = ""


@dataclass
class SqlAttempts:
    """A question, and what has been tried for it."""

    question: str
    turns: list[Json]
    now: datetime
    requested: str = ""  # the tables that the model has asked to see
    failures: list[tuple[str, str]] = field(default_factory=list)  # (reply, what to tell it)
    values: dict[frozenset[str], ShownValues] = field(default_factory=dict)  # by the shown tables

    @property
    def recent(self) -> list[Json]:
        # The newest is often the question itself, which the prompt gives anyway.
        repeats = self.turns[-1:] == [{"role": "user", "content": self.question}]
        return [
            {"role": turn["role"], "content": both_ends(turn["content"], _MESSAGE_CHARS)}
            | _queries(turn)
            for turn in self.turns[: len(self.turns) - repeats][-_MESSAGES:]
            if isinstance(turn, dict)
            and turn.get("role") in ("user", "assistant")
            and isinstance(turn.get("content"), str)
        ]

    @property
    def user_texts(self) -> list[str]:
        """Newest first. A chat model may have translated a name in the question that it passed."""
        asked = [turn["content"] for turn in reversed(self.recent) if turn["role"] == "user"]
        return list(dict.fromkeys([self.question, *asked]))


class SqlPrompt:
    """Words one schema. Of a large schema or many examples, it shows what fits the question."""

    def __init__(self, tables: list[Table], settings: DatabaseSettings, dialect: Dialect) -> None:
        self.tables = tables
        self._task = _TASK.format(dialect=dialect.name)
        self._selector = None
        if sum(len(table.definition) for table in tables) > SCHEMA_CHARS:
            from specwire.sources.sql.selection import TableSelector

            examples = (f"{example.question} {example.sql}" for example in settings.examples)
            self._selector = TableSelector(tables, settings.notes, examples)
        self._examples = settings.examples if len(settings.examples) > FEW_EXAMPLES else ()
        if self._examples:
            words = [dict.fromkeys(terms(example.question), 1.0) for example in self._examples]
            self._example_postings = build_postings(words)
        rules, self._notes = _rules(settings, dialect), settings.notes.strip()
        meanings = _sections(
            self._notes and f"Notes:\n{self._notes}",
            definitions_for_sql(settings),
            *(() if self._examples else map(_example, settings.examples)),
        )
        if self._selector:
            from specwire.sources.sql.table_index import table_index

            overview = f"{_INDEX}\n{table_index(self._selector.by_importance())}"
        else:
            overview = _definitions(tables)
        self._schema = _sections(rules, overview, meanings)
        self._without_index = _sections(rules, meanings)

    @property
    def is_large(self) -> bool:
        return self._selector is not None

    def tables_for(self, attempts: SqlAttempts) -> list[Table]:
        if self._selector is None:
            return self.tables
        # A failed reply names the tables that the model wanted, whatever the question's language.
        replies = (reply[:_REPLY_CHARS] for reply, _ in reversed(attempts.failures))
        earlier = " ".join(
            text for turn in attempts.recent for text in [turn["content"], *turn.get("sql", ())]
        )
        requested = " ".join([attempts.requested, *replies])
        return self._selector.choose(attempts.question, earlier, requested, SCHEMA_CHARS)

    def messages(
        self, attempts: SqlAttempts, tables: list[Table], values: ShownValues
    ) -> list[Message]:
        question = f"Question: {attempts.question}"
        opening = _sections(
            f"Today is {attempts.now:%A, %Y-%m-%d}, in the time zone {attempts.now.tzinfo}.",
            self._for_question(attempts, tables, values, _ASK_IN_A_REPLY),
            _conversation(attempts.recent),
            question,
        )
        messages: list[Message] = [
            SystemMessage(f"{self._task}\n{self._schema}"),
            UserMessage(opening),
        ]
        for reply, advice in attempts.failures:
            again = UserMessage(_sections(advice, question))
            messages += [AssistantMessage(reply[:_REPLY_CHARS] or "-"), again]
        return messages

    def description(self, attempts: SqlAttempts, tables: list[Table], values: ShownValues) -> Json:
        """The same knowledge, for a model that writes the query as a tool's argument."""
        for_question = self._for_question(attempts, tables, values, _ASK_IN_A_CALL)
        # Whoever names tables has read the index, which is long.
        has_index = self._selector and self._selector.is_a_list_of_tables(attempts.question)
        return {
            "schema": self._without_index if has_index else self._schema,
            "for_question": for_question,
        }

    def _for_question(
        self, attempts: SqlAttempts, tables: list[Table], values: ShownValues, how_to_ask: str
    ) -> str:
        examples = map(_example, self._examples_like(attempts))
        meanings = meanings_for(attempts.question, tables, self._notes)
        # What changes with the question comes last, for a provider's cache.
        hints = _sections(values.listed, values.named, *examples, meanings, _periods(attempts))
        if self._selector is None:
            return hints
        is_guess = not (attempts.requested or self._selector.knows_a_word_of(attempts.question))
        return _sections(_definitions(tables), hints, _NO_WORD_MATCHES * is_guess, how_to_ask)

    def _examples_like(self, attempts: SqlAttempts) -> list[SqlExample]:
        if not self._examples:
            return []
        scored = scores(self._example_postings, attempts.question, attempts.user_texts[1:])
        best = sorted(range(len(self._examples)), key=lambda number: -scored.get(number, 0))
        # The most alike comes last, nearest to the question.
        return [self._examples[number] for number in reversed(best[:CHOSEN_EXAMPLES])]


def _queries(turn: Json) -> Json:
    given = turn.get("sql")
    queries = [each for each in given if isinstance(each, str)] if isinstance(given, list) else []
    return {"sql": [each[:_REPLY_CHARS] for each in queries[-_QUERIES:]]} if queries else {}


def _rules(settings: DatabaseSettings, dialect: Dialect) -> str:
    rules = [_RULES.format(dialect=dialect.name, advice=dialect.advice)]
    if settings.functions:
        rules.append(f"- You may also call: {', '.join(settings.functions)}.")
    if settings.identity:
        rules.append(_IDENTITY_RULE)
    return "\n".join(rules)


def _definitions(tables: Sequence[Table]) -> str:
    return "\n".join(["Tables:", *(table.definition for table in tables)])


def _example(example: SqlExample) -> str:
    return f"Example: {example.question}\n```sql\n{example.sql.strip()}\n```"


def _periods(attempts: SqlAttempts) -> str:
    """As conditions, since a model takes "from one date to another" for BETWEEN."""
    periods = periods_in("\n".join(attempts.user_texts), attempts.now.date()).items()
    lines = [f"{name.replace('_', ' ')}: >= '{a}' and < '{b}'" for name, (a, b) in periods]
    return "\n".join([_PERIODS, *lines]) if lines else ""


def _conversation(turns: list[Json]) -> str:
    lines = [json.dumps(turn, ensure_ascii=False) for turn in turns]
    return "\n".join([_BACKGROUND, *lines]) if lines else ""


def _sections(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
