"""The parts of Prolog that have no meaning here. Left alone they would be false, which is another meaning."""

from kbshell.engine.relations.builtins import BUILTINS
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.translation import IDENTITIES
from kbshell.language.clauses import files_loaded
from kbshell.language.tokens import Mistake
from kbshell.model import Compound, ListTerm, Term

# For each reason, the predicates that it rules out, unless the base has its own of that name and arity.
_REFUSED = {
    ("it changes the program while it runs", "State the facts, or tell them in the shell."): """
        assert/1 asserta/1 assertz/1 retract/1 retractall/1 abolish/1 nb_setval/2 nb_getval/2 b_setval/2
        b_getval/2 flag/3 recorda/2 recordz/2 recorded/2 setarg/3 op/3""",
    ("a knowledge base does no input or output", "Leave it out, and ask with `query`."): """
        write/1 write/2 writeln/1 writeln/2 writeq/1 print/1 write_canonical/1 write_term/2 nl/0 nl/1 tab/1
        format/1 format/2 format/3 read/1 read/2 read_term/2 get_char/1 put_char/1 open/3 open/4 close/1
        see/1 seen/0 tell/1 told/0 shell/1 shell/2 halt/0 halt/1 listing/1 portray_clause/1 print_message/2
        consult/1 get_time/1 random/1 random_between/3 random_member/2 process_create/3""",
    (
        "it depends on the order of goals",
        "State the conditions in full, with `\\+` where one must not hold.",
    ): """
        var/1 once/1 ignore/1 repeat/0 catch/3 throw/1 copy_term/2""",
    (
        "it depends on the order and the repeats of solutions",
        "Use `N is count(p(X))`, or `sum`, `min`, `max`.",
    ): """
        findall/3 findall/4 bagof/3 setof/3 aggregate_all/3 aggregate/3""",
    ("it calls a term as a goal", "Write the goal out."): """
        call/1 call/2 call/3 call/4 apply/2 maplist/2 maplist/3 maplist/4 foldl/4 include/3 exclude/3
        partition/4 predsort/3 phrase/2 phrase/3 clause/2 current_predicate/1 :/2 ^/2""",
    ("it is not among the built-in predicates", "Define it in the base, if it can be."): """
        =../2 functor/3 arg/3 compare/3 atom_length/2 atom_chars/2 atom_codes/2 atom_string/2 atom_number/2
        atom_concat/3 atomic_list_concat/2 atomic_list_concat/3 sub_atom/5 char_code/2 number_codes/2
        upcase_atom/2 string/1 string_concat/3 string_length/2 string_chars/2 string_codes/2 split_string/4
        term_to_atom/2 term_variables/2 keysort/2 sort/4 append/2 numlist/3 delete/3 subtract/3 flatten/2
        union/3 intersection/3 subset/2 list_to_set/2 is_set/1 max_member/2 min_member/2 nextto/3
        selectchk/3 select/4 same_length/2 pairs_keys/2 pairs_values/2 pairs_keys_values/3 sumlist/3""",
}
# The flags that change what a program means.
_FLAGS = (
    "double_quotes unknown iso prefer_rationals occurs_check var_prefix character_escapes rational_syntax"
)
_REASONS = {name: reason for reason, names in _REFUSED.items() for name in names.split()}


def is_predefined(predicate: Predicate) -> bool:
    """Whether Prolog gives it a meaning, be that supported here or refused."""
    return (
        predicate in BUILTINS
        or str(predicate) in _REASONS
        or (predicate.arity == 2 and predicate.name in IDENTITIES)
    )


def check_goal(predicate: Predicate) -> None:
    if reason := _REASONS.get(str(predicate)):
        raise Mistake(f"`{predicate}` is not supported: {reason[0]}.", predicate.name, reason[1])


def check_directive(term: Term) -> None:
    """Directives are never run, so refuse one that Prolog would act on in a way that shows."""
    if files_loaded(term):
        raise Mistake("Load one file at a time here.", None, 'Write `include "FILE".` for each.')
    match term:
        case Compound("," | "initialization", parts):
            for part in parts:
                check_directive(part)
        case Compound("table", (tabled,)) if _has_modes(tabled):
            raise Mistake("Tabling with modes is not supported.", "table", "Use `min` or `max` in a rule.")
        case Compound("set_prolog_flag", (str(flag), _)) if flag in _FLAGS.split():
            raise Mistake(f"The flag `{flag}` cannot be changed.", flag)
        case Compound("if", (_,)):
            raise Mistake("Conditional compilation is not supported.", "if")
        case Compound(name, arguments):
            check_goal(Predicate(name, len(arguments)))


def _has_modes(tabled: Term) -> bool:
    if isinstance(tabled, ListTerm):
        return any(map(_has_modes, tabled.items))
    if not isinstance(tabled, Compound):
        return False
    return (
        any(map(_has_modes, tabled.arguments)) if tabled.functor == "," else tabled.functor not in ("/", "//")
    )
