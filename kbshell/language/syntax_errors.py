"""Says in plain words why a statement could not be read, and refuses what could be misread."""

import re

from kbshell.errors import nearest
from kbshell.language.grammar import grammar
from kbshell.language.tokens import RESERVED, Mistake, Token

UNFINISHED = "The statement is not finished"
SPACED = frozenset({"NUMBER", "COMMENT", "MINUS", "SLASH"})

_OPENERS = (
    "if always otherwise ask goal define let prior never test column similarity relation include calculus"
    " table title currency section label exclude increasing decreasing"
)
_OPERANDS = frozenset({"NAME", "QUOTED", "NUMBER", "DATE", "RPAR", "RSQB"})
_ABOUT_SPANS = "Write `born + 18 years <= today`, or count whole ones: `years(born, today) >= 18`."
_SIGNED = ("priority", "default", "from", "to")  # the notes whose number may be negative
_RUN = re.compile(r"[^\s,(){}\[\]]*[^\s,(){}\[\].]")
_SLASHED = re.compile(r"[^\W\d]\w*(?:/[^\W\d]\w*)+")
_OTHER_SPELLINGS = {
    "==": "=", "=<": "<=", "=>": ">=", "<>": "!=", "\\=": "!=", "≥": ">=", "≤": "<=", "≠": "!=",
    "&&": "and", "&": "and", "||": "or", "|": "or", ";": "or", "!": "not", "\\+": "not",
    "->": "then", "^": "**",
}  # fmt: skip
_DESCRIPTIONS = {
    "THEN": "`then`", "EXPECT": "`expect`", "FROM": "`from`", "OF": "`of`", "AND": "`and`", "OR": "`or`",
    "COLON": "`:`", "RPAR": "`)`", "RBRACE": "`}`", "RSQB": "`]`", "COMMA": "`,`", "_END": "a full stop",
    "NAME": "a name", "NUMBER": "a number", "STRING": "text in double quotes", "ONE_OF": "`one of`",
    "ROW": "a row between bars", "TO": "`to`", "TOWARD": "`toward`",
}  # fmt: skip


def check_spacing(text: str, token: Token, before: list[Token], is_clause: bool) -> None:
    """Refuse the spellings of a SPACED token that would parse, but hardly as their writer meant."""
    touches = bool(before) and before[-1].end == token.start
    if token.type == "NUMBER":
        if token.text[0] == "0" and token.text[1:2].isdigit():
            hint = f"Put a code in quotes: '{token.text}'. A number has no thousands separator."
            raise Mistake(
                f"`{token.text}` starts with a zero, so it could be a number or a code.", token, hint
            )
    elif token.type == "COMMENT":
        if touches and token.text[0] != "/":
            hint = "Put a space before a comment, and a value with this sign in quotes. Write 5% as 0.05."
            raise Mistake(f"`{token.text[0]}` touches the word before it.", Token("", "%", token.start), hint)
    elif before and not is_clause:
        (_check_minus if token.type == "MINUS" else _check_slash)(text, token, before, touches)


def _check_minus(text: str, minus: Token, before: list[Token], touches: bool) -> None:
    if text.startswith("-=", minus.start):
        raise Mistake("`-=` is not used here.", minus, "To take an amount off, add its negative: `+= -5`.")
    if before[-1].type == "RPAR":  # no value is spelt `)-x`, so this subtracts
        return
    is_sign = (
        before[-1].type not in _OPERANDS
        or before[0].type in ("PRIOR", "PROFILE")
        or before[-1].text in _SIGNED
    )
    if (touches and before[-1].type in _OPERANDS) or not (
        is_sign or text[minus.end : minus.end + 1].isspace()
    ):
        run = _run(text, before[-1] if touches else minus)
        hint = f"Put it in quotes, '{run.text}', or to subtract, put spaces around the minus."
        raise Mistake(f"`{run.text}` is ambiguous.", run, hint)


def _check_slash(text: str, slash: Token, before: list[Token], touches: bool) -> None:
    is_value = touches and len(before) > 1 and before[-2].text in ("=", "!=") and before[0].type != "LET"
    if is_value and (words := _SLASHED.match(text, before[-1].start)):
        hint = f"Put it in quotes, '{words[0]}', or to divide, put spaces around the slash."
        raise Mistake(
            f"`{words[0]}` could be a value or a division.", Token("", words[0], words.start()), hint
        )


def explain(text: str, tokens: list[Token], expected: set[str], is_clause: bool) -> Mistake:
    """The mistake behind the last token, which the grammar did not expect."""
    *before, token = tokens
    previous = before[-1] if before else None
    starts_line = previous is not None and "\n" in text[previous.end : token.start]
    if previous and (token.type == "EOF" or (starts_line and "_END" in expected)):
        end = Token("", " ", previous.end)
        if token.type == "EOF":
            return Mistake(f"{UNFINISHED}: expected {_describe(expected)}.", end)
        return Mistake("A full stop is missing at the end of this statement.", end)
    if mistake := _stray(text, token):
        return mistake
    if not is_clause and (mistake := _misfit(tokens, expected) or _habit(text, before, token, expected)):
        return mistake
    return Mistake(_unexpected(token, expected), token, _near_keyword(tokens, expected))


def _stray(text: str, token: Token) -> Mistake | None:
    if token.text in ("'", '"'):
        return Mistake("This quotation is not closed on its line.", token)
    if token.text[:1] in ("‘", "’", "“", "”", "„"):
        return Mistake("These are a word processor's quotation marks.", token, "Use plain ' and \".")
    if text.startswith("/*", token.start):
        return Mistake("This comment is not closed.", token)
    if token.text == "." and token.type != "_END":
        return Mistake("A full stop ends a statement, so a space or a new line must follow it.", token)
    return None


def _misfit(tokens: list[Token], expected: set[str]) -> Mistake | None:
    """What is right elsewhere in the language, or in another, but not at this place of a statement."""
    token, kinds = tokens[-1], [each.type for each in tokens]
    concluding = "THEN" in kinds and "_END" in expected
    remedies = [
        (concluding and token.text == "and", "Put a comma between two conclusions."),
        (concluding and token.text == "else", "End this rule, and begin the next with `otherwise`."),
        (concluding and token.text == ";", "A statement ends with a full stop."),
        (concluding and kinds[-2:] == ["NAME", "NUMBER"], f"A weight goes in brackets: `({token.text})`."),
        (token.type == "COMMA" and "THEN" in expected and "NUMBER" not in kinds[-2:], "Write `and` or `or`."),
        (kinds[-3::2] == ["COMPARATOR"] * 2, "Write two tests joined by `and`, or a range: `x in 10..20`."),
        (kinds[-4:-2] == ["IN", "LPAR"] and token.type == "COMMA", "Values go in braces: `{a, b}`."),
        (token.type == "QUOTED" and "STRING" in expected, "A question or a message takes double quotes."),
        (kinds[0] == "PRIOR" and kinds[2:] == ["COMPARATOR", "NUMBER", "_END"], "Write `prior NAME 0.2.`"),
        (token.type == "IF" and "NUMBER" in expected, "Within a formula, put `if … else …` in brackets."),
        (kinds[-2:-1] == ["NUMBER"] and token.text.rstrip("s") in ("year", "month", "day"), _ABOUT_SPANS),
        ([each.text for each in tokens[-2:-1]] == ["say"], "What is said takes double quotes."),
        (token.text in ("$", "£", "€"), "Money is a plain number. Name its currency once: `currency EUR.`"),
        (token.type == "AT_MOST", "Write `not at least 3 of (…)` for at most 2."),
        (
            "ELSE" in expected and "IF" in kinds[1:] and token.type == "_END",
            "A value's `if` needs an `else`.",
        ),
        (token.text in ("week", "weeks"), "A date moves by `days`, `months` or `years`."),
        (len(tokens) == 2 and tokens[0].text.lower() == "rule", "A label is one word, as in `r1: if …`."),
        (len(tokens) == 1 and token.text in ("/", "//", "-"), "A comment starts with `#`."),
    ]
    hint = next((remedy for fits, remedy in remedies if fits), None)
    return Mistake(_unexpected(token, expected), token, hint) if hint else None


def _unexpected(token: Token, expected: set[str]) -> str:
    found = "the full stop" if token.type == "_END" else f"`{token.text}`"
    return f"Expected {_describe(expected)}, but found {found}."


def _habit(text: str, before: list[Token], token: Token, expected: set[str]) -> Mistake | None:
    """The mistakes that people bring from prose, spreadsheets and other languages."""
    previous = before[-1] if before else token
    touches = previous.end == token.start
    joined = previous.text + token.text if touches else ""
    if written := next((each for each in (joined, token.text) if each in _OTHER_SPELLINGS), None):
        return Mistake(f"`{written}` is not used here.", token, f"Write `{_OTHER_SPELLINGS[written]}`.")
    if token.text in RESERVED and "NAME" in expected and previous.type in ("COMPARATOR", "LBRACE", "COMMA"):
        hint = f"If it is a name or a value, put it in quotes: '{token.text}'."
        return Mistake(f"A value is expected, but `{token.text}` is a keyword.", token, hint)
    if token.type == "STRING" and "QUOTED" in expected:
        return Mistake("Names and values take single quotes.", token, f"Write '{token.text[1:-1]}'.")
    if token.type == "COMMA" and previous.type == "NUMBER" and text[token.end : token.end + 1].isdigit():
        return Mistake("A number has a decimal point and no thousands separator.", token)
    if len(before) > 2 and before[-3].type == "FUNCTOR" and previous.text in ("ls", "ln"):
        return Mistake("A weight follows a space.", before[-2], f"Write `{before[-3].text} (`.")
    if touches and token.type not in ("_END", "COMMA", "RPAR") and previous.type in ("NAME", "NUMBER"):
        run = _run(text, previous)
        if re.fullmatch(r"\d+[/.]\d+[/.]\d+", run.text):
            return Mistake("A date is written year-month-day, as in 2024-01-31.", run)
        return Mistake(
            f"`{run.text}` is not a plain name or number.", run, f"Put it in quotes: '{run.text}'."
        )
    return None


def _near_keyword(tokens: list[Token], expected: set[str]) -> str:
    first, token = tokens[0], tokens[-1]
    words = [word for word, kind in grammar().keywords.items() if kind in expected]
    if token.type == "NAME" and (keyword := nearest(token.text, words)):
        return f"Did you mean `{keyword}`?"
    if (
        first.type == "NAME"
        and (keyword := nearest(first.text, _OPENERS.split(), cutoff=0.5))
        and keyword != first.text
    ):
        return f"Did you mean `{keyword}` for `{first.text}`?"
    if token.type == "NAME" and len(tokens) > 1 and tokens[-2].type == "NAME":
        return f"A name with a space goes in quotes: '{tokens[-2].text} {token.text}'."
    return ""


def _run(text: str, first: Token) -> Token:
    """The stretch of text without spaces that begins at a token."""
    match = _RUN.match(text, first.start)
    return Token("", match[0] if match else first.text, first.start)


def _describe(expected: set[str]) -> str:
    if "AT_LEAST" in expected and "NOT" in expected:
        return "a condition"
    if "ASK" in expected:
        return "a rule, a fact or a declaration"
    if "DATE" in expected and "RSQB" not in expected:
        return "a name or a value"
    words = [description for kind, description in _DESCRIPTIONS.items() if kind in expected] or ["`=`"]
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
