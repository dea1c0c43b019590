"""What SWI-Prolog does when the files that a program consults define one predicate: the later one wins."""

import warnings
from pathlib import Path

from kbshell.engine.relations.facts import declared
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.uncertainty import concluded
from kbshell.errors import LanguageError
from kbshell.language.clauses import Consult
from kbshell.language.loading import path_of, real
from kbshell.model import Compound, Directive, Fact, Include, Rule, Statement, Theory


def is_prolog(theory: Theory) -> bool:
    """Whether a base is made of Prolog files alone."""
    sources = (
        each.source for each in (*theory.statements[:1], *theory.statements[-1:], *theory.without_facts)
    )
    files = {each.file for each in sources if each}
    return bool(files) and all(file.prolog for file in files)


def without_redefined(theory: Theory) -> Theory:
    """The theory less the clauses that a later file replaces. `include` and `multifile` keep them all."""
    consulted = {real(path_of(each)) for each in theory.all(Consult)}
    if not consulted:
        return theory
    units = _units(theory, consulted)
    modules = {
        units.get(each.source.file) for each in theory.all(Directive) if each.source and _opens_module(each)
    }
    shared = set(declared(theory, "multifile"))
    clauses: dict[Predicate, tuple[object, list[Statement]]] = {}
    dropped: dict[int, list[Statement]] = {}
    for statement in theory.statements:
        if (predicate := _defined(statement)) and predicate not in shared and statement.source:
            unit = units.get(statement.source.file)
            owner, earlier = clauses.setdefault(predicate, (unit, []))
            if owner != unit:
                _report(statement, predicate, earlier[0], in_module=not modules.isdisjoint((owner, unit)))
                dropped |= {each.id: [] for each in earlier}
                clauses[predicate] = unit, []
            clauses[predicate][1].append(statement)
    return theory.replaced(dropped) if dropped else theory


def _units(theory: Theory, consulted: set[Path]) -> dict[object, object]:
    """The consulted file that each file is part of. The files that are loaded together count as one, None."""
    owners: dict[object, object] = {each: each for each in consulted}
    units: dict[object, object] = {}
    for statement in theory.statements:
        if statement.source and (file := statement.source.file) not in units:
            units[file] = owners.get(real(file.path)) if file.path else None
        if statement.source and type(statement) is Include:
            owners.setdefault(real(path_of(statement)), units[statement.source.file])
    return units


def _defined(statement: Statement) -> Predicate | None:
    if not (statement.source and statement.source.file.prolog):
        return None
    if isinstance(statement, Rule) and statement.premise:
        return concluded(statement.conclusions[0])
    return Predicate.of(statement.relation) if isinstance(statement, Fact) else None


def _opens_module(directive: Directive) -> bool:
    return isinstance(directive.term, Compound) and directive.term.functor == "module"


def _report(later: Statement, predicate: Predicate, earlier: Statement, in_module: bool) -> None:
    message = f"`{predicate}` is also defined at {earlier.locate()}"
    if in_module:
        hint = "Modules do not keep their predicates apart here, so rename one."
        raise LanguageError([later.diagnose("unsupported", f"{message}.", predicate.name, hint=hint)])
    hint = f"To keep both, declare `:- multifile {predicate}.`"
    warnings.warn(f"{later.locate()}: {message}, and as in Prolog this replaces it. {hint}", stacklevel=2)
