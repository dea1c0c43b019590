"""The questions and answers of a consultation."""

from typing import Any

from kbshell.consultation.interview import Question
from kbshell.consultation.typed import is_value, read_answer, read_setting
from kbshell.engine.answers import check_domain, interpret
from kbshell.errors import KbshellError, counted, listing
from kbshell.model import Kind
from kbshell.shell.conclusions import ranked_goals, show_conclusions, show_conflicts, show_explanation
from kbshell.shell.dispatch import command_names
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session
from kbshell.shell.verbs import Verb, find_verb, verbs

MOST_CHOICES = 30
MOST_PROOFS = 10
ENOUGH = ("done", "quit", "exit")
ANSWERING = [
    ("an answer", "a choice or a number; Tab completes it"),
    ("yes 0.8, high 70%", "an answer with a degree of belief"),
    ("unknown or ?", "you do not know"),
    ("NAME = VALUE", "answer, or change, any other question"),
    ("done", "conclude from what is known"),
]


class Dialogue:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.screen = session.screen
        self.case = session.consultation
        self._conflicts: object = ([], [])

    def hold(self, sharpen: bool = False) -> None:
        """Ask until all is decided, conclude, and outside the shell take questions about the result."""
        if self.session.keyboard.interactive and not self.case.answers:
            self.screen.say(Styled("Answer, or type why, how, back, unknown or help.", "dim"))
        self.interview(sharpen)
        if not self.session.in_shell:
            self._follow_up()

    def interview(self, sharpen: bool) -> None:
        try:
            while (question := self.case.next_question(sharpen)) and self._ask(question):
                self._point_out_conflicts()
        except EOFError:
            pass
        finally:
            self.session.question = None
        self._conclude()

    def _ask(self, question: Question) -> bool:
        """Put one question, until the answers or the rules change. False if the user has had enough."""
        self.session.question = question.name
        self._pose(question)
        answers, theory = dict(self.case.answers), self.case.base.theory
        words = [*_choices(question), "unknown", *(verb.name for verb in self._verbs()), "help", "done"]
        while self.case.answers == answers and self.case.base.theory is theory:
            line = self.session.keyboard.ask("> ", words)
            try:
                meaning = self._understand(question, line)
                if meaning in ENOUGH:
                    return False
                if isinstance(meaning, tuple):
                    self.case.tell(*meaning)
                else:
                    self._obey(meaning)
            except KbshellError as error:
                word = line.partition(" ")[0]
                misplaced = self.session.in_shell and word in command_names() and not find_verb(line)
                self.screen.error(f"`{word}` has to wait: answer, or type `done`." if misplaced else error)
        return True

    def _pose(self, question: Question) -> None:
        self.screen.say()
        heading = Styled(question.text, "heading")
        if _is_numbered(question):
            self.screen.say(
                heading, Styled(" (any of these, or none)" * (question.kind is Kind.ANY_OF), "dim")
            )
            for number, value in enumerate(question.values, 1):
                self.screen.say(Styled(f"  {number:2} ", "dim"), value)
        else:
            self.screen.say(heading, Styled(f" [{_expected(question)}]", "dim"))

    def _understand(self, question: Question, line: str) -> tuple[str, Any] | str:
        """A name with its answer, or a command. A slash marks a command that is spelt like a value."""
        symbol = self.case.network.symbol(question.name)
        if not line:
            raise KbshellError("Give an answer, or type `unknown` or `help`.")
        if not is_value(symbol, line):
            if self._is_command(command := line.removeprefix("/")):
                return command
            if "=" in line and line.partition("=")[0].strip(" '") in self.case.network.theory.vocabulary:
                name, answer = read_setting(self.case, line)
                return self._checked(name, answer)
            line = _by_number(question, line)
        return self._checked(symbol.name, read_answer(self.case, symbol, line))

    def _checked(self, name: str, answer: Any) -> tuple[str, Any]:
        symbol = self.case.network.symbol(name)
        check_domain(symbol, interpret(symbol, answer))
        return name, answer

    def _verbs(self) -> list[Verb]:
        """In the shell, the base that is being consulted can be edited between two questions."""
        editing = self.session.in_shell and self.case.base is self.session.base
        return [
            each for each in verbs() if each.consulting or (editing and each.name not in ("load", "restart"))
        ]

    def _is_command(self, line: str) -> bool:
        found = find_verb(line)
        return line in (*ENOUGH, "help") or (found is not None and found[0] in self._verbs())

    def _obey(self, line: str) -> None:
        if line != "help" and (found := find_verb(line)):
            found[0].perform(self.session, found[1])
        else:
            commands = [(f"{verb.name} {verb.usage}", verb.summary) for verb in verbs() if verb.consulting]
            self.screen.table(["", ""], [*ANSWERING * bool(self.session.question), *commands])

    def _point_out_conflicts(self) -> None:
        conflicts = self.case.violations, self.case.contradictions
        if conflicts != self._conflicts:
            self._conflicts = conflicts
            show_conflicts(self.screen, self.case)

    def _conclude(self) -> None:
        screen, case = self.screen, self.case
        screen.say()
        screen.say(
            Styled("Conclusions", "heading"), Styled(f"  from {counted(len(case.answers), 'answer')}", "dim")
        )
        show_conclusions(screen, case)
        if self.session.cases is not None:
            from kbshell.shell.proposals import show_precedents

            show_precedents(screen, case, self.session.cases)
        for goal in ranked_goals(case)[:MOST_PROOFS]:
            screen.say()
            show_explanation(screen, case.how(goal.name))
        if case.next_question(sharpen=True):
            screen.say()
            settled = "" if case.next_question() else "No further answer can change a decision. "
            screen.say(Styled(f"{settled}Type `more` to answer on and sharpen the beliefs.", "dim"))

    def _follow_up(self) -> None:
        words = [*(verb.name for verb in verbs() if verb.consulting), "help"]
        if self.session.keyboard.interactive:
            self.screen.say(
                Styled("Ask `how` or `why not`, go `back`, type `help`, or press Enter to finish.", "dim")
            )
        while True:
            try:
                line, before = (
                    self.session.keyboard.ask("> ", words).removeprefix("/"),
                    dict(self.case.answers),
                )
                if not line or line in ENOUGH:
                    return
                if self._is_command(line):
                    self._obey(line)
                elif "=" in line:
                    self.case.tell(*read_setting(self.case, line))
                else:
                    self.screen.note(
                        f"`{line}` is not needed: the questions are over. Type `help` for what you can do."
                    )
                if line != "more" and self.case.answers != before:
                    self.interview(sharpen=False)
            except KbshellError as error:
                self.screen.error(error)
            except EOFError:
                return


def _choices(question: Question) -> list[str]:
    return ["yes", "no"] if question.kind is Kind.YES_NO else [str(value) for value in question.values]


def _is_numbered(question: Question) -> bool:
    """Long choices are listed under numbers, unless a number could be taken for one of them."""
    choices = _choices(question)
    textual = all(isinstance(value, str) and not value.isdigit() for value in question.values)
    return textual and len(choices) <= MOST_CHOICES and len(question.text) + len(", ".join(choices)) > 76


def _by_number(question: Question, line: str) -> str:
    """The line with the numbers of listed choices replaced by the choices."""
    numbered = {str(number): str(value) for number, value in enumerate(question.values, 1)}
    if not _is_numbered(question):
        return line
    parts = (part.strip().partition(" ") for part in line.split(","))
    return ",".join(numbered.get(first, first) + space + rest for first, space, rest in parts)


def _expected(question: Question) -> str:
    if question.kind.numeric:
        form = "a date, year-month-day" if question.kind is Kind.DATE else "a number"
        return "..".join(map(str, question.bounds)) if question.bounds else form
    choices = listing(_choices(question), MOST_CHOICES)
    return f"any of {choices}; or none" if question.kind is Kind.ANY_OF else choices
