"""The questions and answers of a consultation."""

from contextlib import suppress
from typing import Any

from kbshell.consultation.interview import Question, expected_form
from kbshell.consultation.typed import echo, is_choice, read_answer, read_settings
from kbshell.consultation.voice import is_free_text
from kbshell.engine.answers import UnusualAnswer
from kbshell.errors import KbshellError, listing
from kbshell.shell.conclusions import show_conflicts, show_result
from kbshell.shell.dispatch import command_names
from kbshell.shell.posing import by_number, pose
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session
from kbshell.shell.verbs import Verb, find_verb, verbs

ENOUGH = ("done", "quit", "exit")


class Dialogue:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.screen = session.screen
        self.case = session.consultation
        self.voice = self.case.voice
        self._conflicts: object = ([], [])
        self._section = ""
        self._doubted: dict[str, Any] = {}

    def hold(self, sharpen: bool = False) -> None:
        """Ask until all is decided, conclude, and outside the shell take questions about the result."""
        if title := self.case.base.theory.title:
            self.screen.say(Styled(self.voice.text(title), "heading"))
        if self.session.keyboard.interactive and not self._count():
            self._hint(self.voice.gettext("Answer, or type `why`, `back`, `unknown` or `help`."))
        self.interview(sharpen)
        if not self.session.in_shell:
            self._follow_up()

    def interview(self, sharpen: bool) -> None:
        with suppress(EOFError):
            while (question := self.case.next_question(sharpen)) and self._ask(question):
                self._point_out_conflicts()
        self._conclude()

    def amend(self, question: Question) -> None:
        """Put a question again."""
        self._section = question.section
        with suppress(EOFError):
            self._ask(question)

    def _ask(self, question: Question) -> bool:
        """Put one question, until it is answered or the case changes. False if the user has had enough."""
        if question.section not in ("", self._section):
            self._section = question.section
            self.screen.say("\n", Styled(f"── {question.section} ──", "accent"))
        pose(self.screen, self.voice, question)
        outer, self.session.question = self.session.question, question.name
        try:
            return self._listen(question)
        finally:
            self.session.question = outer

    def _listen(self, question: Question) -> bool:
        answers, theory = dict(self.case.answers), self.case.base.theory
        commands = [*(verb.name for verb in self._verbs()), "help", "done"]
        words = [*question.labels.values(), self.voice.gettext("unknown"), *commands]
        while self.case.answers == answers and self.case.base.theory is theory:
            line = self.session.keyboard.ask("> ", words)
            try:
                command = self._command_in(question, line)
                if command in ENOUGH:
                    return False
                if not command:
                    self._answer(question, line)
                    return True
                self._obey(command)
            except KbshellError as error:
                word = line.partition(" ")[0]
                misplaced = self.session.in_shell and word in command_names() and not find_verb(line)
                self.screen.error(f"`{word}` has to wait: answer, or type `done`." if misplaced else error)
        return True

    def _command_in(self, question: Question, line: str) -> str:
        """A slash marks a command that could be an answer, as `back pain` could where any text will do."""
        symbol, command = self.case.symbol(question.name), line.removeprefix("/")
        if is_choice(self.voice, symbol, line) or (is_free_text(symbol) and " " in line and command == line):
            return ""
        return command if self._is_command(command) else ""

    def _answer(self, question: Question, line: str) -> None:
        case, symbol = self.case, self.case.symbol(question.name)
        if not line:
            raise KbshellError(self.voice.gettext("Give an answer, or type `unknown` or `help`."))
        name, sign, _ = line.partition("=")
        chosen = is_choice(self.voice, symbol, line)
        if sign and name.strip(" '") in case.network.theory.vocabulary and not chosen:
            self._set(line)
            return
        try:
            answer = read_answer(case, symbol, line if chosen else by_number(question, line))
            self._change({symbol.name: answer}, line)
        except UnusualAnswer:
            raise
        except KbshellError as error:
            raise self._reworded(error, question, line) from None
        if question.required and case.answers.get(symbol.name) is None:
            self._hint(self.voice.gettext("No decision can be given without this answer."))

    def _reworded(self, error: KbshellError, question: Question, line: str) -> KbshellError:
        """Errors are in English and use the base's own names, which tell nothing to one who reads neither."""
        has_labels = any(label != str(value) for value, label in question.labels.items()) and question.values
        if (self.voice.locale or "en").startswith("en") and not has_labels:
            return error
        form = expected_form(self.voice, question)
        return KbshellError(
            self.voice.gettext("`{line}` does not fit. Expected: {form}.", line=line, form=form)
        )

    def _set(self, line: str) -> None:
        self._change(read_settings(self.case, line), line.partition("=")[2].strip())

    def _change(self, answers: dict[str, Any], typed: str) -> None:
        case = self.case
        try:
            dropped = case.change(answers)
        except UnusualAnswer as doubt:
            if answers != self._doubted:
                self._doubted = answers
                raise UnusualAnswer(
                    f"{doubt} {self.voice.gettext('Type it again if it is right.')}"
                ) from None
            dropped = case.change(answers, strict=False)
        for name in answers:
            if understood := echo(case, case.symbol(name), typed):
                self._hint(f"  {name} = {understood}" if len(answers) > 1 else f"  {understood}")
        if dropped:
            self._hint(self.voice.gettext("No longer asked, so taken back: {names}.", names=listing(dropped)))

    def _hint(self, text: str) -> None:
        self.screen.say(Styled(text, "dim"))

    def _count(self) -> int:
        return sum(not self.case.symbol(name).is_today for name in self.case.fitting_answers())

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
            self.screen.table(["", ""], [*self._ways_to_answer() * bool(self.session.question), *commands])

    def _point_out_conflicts(self) -> None:
        conflicts = self.case.violations, self.case.contradictions
        if conflicts != self._conflicts:
            self._conflicts = conflicts
            show_conflicts(self.screen, self.case)

    def _ways_to_answer(self) -> list[tuple[str, str]]:
        voice = self.voice
        return [
            (voice.gettext("an answer"), voice.gettext("a choice or a number; Tab completes it")),
            (f"{voice.gettext('yes')} 0.8, high 70%", voice.gettext("an answer with a degree of belief")),
            (f"{voice.gettext('unknown')}, ?", voice.gettext("you do not know")),
            ("NAME = VALUE", voice.gettext("answer, or change, any other question")),
            ("done", voice.gettext("conclude from what is known")),
        ]

    def _conclude(self) -> None:
        screen, case, voice = self.screen, self.case, self.voice
        count = voice.ngettext("from {count} answer", "from {count} answers", self._count())
        screen.say("\n", Styled(voice.gettext("Conclusions"), "heading"), Styled(f"  {count}", "dim"))
        show_result(screen, case)
        if self.session.cases is not None:
            from kbshell.shell.proposals import show_precedents

            show_precedents(screen, case, self.session.cases)
        screen.say()
        if case.next_question():
            self._hint(voice.gettext("Type `more` to go on with the questions."))
        elif case.next_question(sharpen=True) and not all(map(case.is_exact, case.goals)):
            self._hint(
                voice.gettext(
                    "The other questions alone cannot change a decision. `more` sharpens the beliefs."
                )
                if case.summary(0).needed
                else voice.gettext("No further answer can change a decision. `more` sharpens the beliefs.")
            )
        self._hint(voice.gettext("`how` shows the proof, `review` the answers, and `change` asks one again."))

    def _follow_up(self) -> None:
        words = [*(verb.name for verb in verbs() if verb.consulting), "help"]
        if self.session.keyboard.interactive:
            self._hint(self.voice.gettext("Type `help` for more, or press Enter to finish."))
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
                    self._set(line)
                else:
                    self.screen.note(
                        self.voice.gettext("`{line}` is not needed: the questions are over.", line=line)
                    )
                if line != "more" and self.case.answers != before:
                    self.interview(sharpen=False)
            except KbshellError as error:
                self.screen.error(error)
            except EOFError:
                return
