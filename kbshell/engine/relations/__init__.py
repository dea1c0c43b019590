"""Horn clauses over interned terms, evaluated a set at a time.

    database = Database(theory)                       # derives nothing until it is asked
    terms = database.terms                            # encode(term), decode(id), encode_all, decode_all

    table = database.query(Relation("parent", (Variable("X"), Variable("Y"))))
    table["X"], len(table)                            # an array of ids for each variable; no row twice

    table = Bindings({"A": terms.encode_all(["ann", "bob"])})
    rows, wider = database.extend(table, condition)   # a join: `wider` row i extends `table` row `rows[i]`
    mask = database.holds(table, condition)           # which rows have a solution

A condition is any of the model's: a stored, derived or built-in `Relation`, a `Comparison`, or `Not`, `And`
and `Or` of those. A column that it does not mention is carried along, and may hold any integers from 0 up.
A predicate that cannot be listed, such as `head([H|_], H)`, is solved for the values in the table:
`database.can_call(Predicate("head", 2), known=[0])` says if those suffice, and a join that lacks one raises
KbshellError. `database.predicates` are those with facts or rules. `tell` and `retract` change the facts, and
what was derived follows. A query that goes past `database.budget.limits` raises LimitError.

From text to answers: translation flattens conditions into literals, program groups the clauses into strata,
planning orders a body, join runs it, stratum drives derivations to a fixpoint, and maintenance updates it.
What rests on weights or answers is picked out by uncertainty. Grounding hands it to the calculus as plain
rules, one for each of the instances that the joins find; unlisted says where a missing answer hides some.
All cases of a base take turns at one database, in shared.
"""

from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.database import Database
from kbshell.engine.relations.limits import LimitError, Limits
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.terms import Ids, Terms

__all__ = ["Bindings", "Database", "Ids", "LimitError", "Limits", "Predicate", "Terms"]
