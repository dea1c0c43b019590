"""Which entities a table such as `table fee(M)` is about."""

from kbshell.errors import LanguageError
from kbshell.language.spelling import format_condition
from kbshell.model import TRUE, Ask, Condition, Kind, Relation, Theory, conjuncts
from kbshell.model.tables import DecisionTable


def entities_of(table: DecisionTable, others: Theory) -> Condition:
    """The table's `when`, or else the list that all the base's entities come from. Raises LanguageError."""
    if not table.arguments or table.when:
        return table.when or TRUE
    asks = others.all(Ask)
    arity = len(table.arguments)
    lists = [
        ask.name for ask in asks if ask.domain.kind is Kind.LIST and len(ask.arguments or ()) == arity - 1
    ]
    questions = [ask for ask in asks if len(ask.arguments or ()) == arity]
    listed = Relation(lists[0] if lists else "member", table.arguments)
    if (
        len(lists) == 1
        and not others.has_facts
        and all(
            Relation(listed.name, ask.arguments or ()) in conjuncts(ask.when or TRUE) for ask in questions
        )
    ):
        return listed
    message = "This table does not say which entities it is about."
    hint = f"Add a note that does, such as `[when {format_condition(listed)}]`."
    raise LanguageError([table.diagnose("table", message, table.outputs[0], hint=hint)])
