"""`kbshell completion`: teach bash, zsh or fish to complete kbshell's commands."""

import re

import click

from kbshell.shell.command import Command, pass_session
from kbshell.shell.session import Session

# Each script hands the line up to the cursor back to this command, which prints one suggestion on a line.
SCRIPTS = {
    "bash": """\
_kbshell() {
  local IFS=$'\\n' suggestion
  COMPREPLY=()
  while read -r suggestion; do COMPREPLY+=("$suggestion"); done \\
    < <(kbshell completion bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
  if [[ $COMPREPLY == *[=/] ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -F _kbshell kbshell
""",
    "zsh": """\
_kbshell() {
  local -a found
  found=(${(f)"$(kbshell completion zsh --line="${words[1,CURRENT]}" 2>/dev/null)"})
  compadd -S '' -- ${(M)found:#*[=/]}
  compadd -- ${found:#*[=/]}
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _kbshell kbshell
""",
    "fish": """\
complete -c kbshell -f -a '(kbshell completion fish --line=(commandline -cp | string collect) 2>/dev/null)'
""",
}


@click.command("completion", cls=Command)
@click.argument("shell", type=click.Choice([*SCRIPTS]))
@click.option("--line", hidden=True)
@click.option("--word", hidden=True, default="")
@pass_session
def command(session: Session, shell: str, line: str | None, word: str) -> None:
    """Make the Tab key complete commands, options, files and a base's names in your shell.

    Put the line for your shell in ~/.bashrc, ~/.zshrc or ~/.config/fish/config.fish.

    \b
    Examples:
      eval "$(kbshell completion bash)"
      eval "$(kbshell completion zsh)"
      kbshell completion fish | source
    """
    if line is None:
        session.screen.document(SCRIPTS[shell])
        return
    from kbshell.shell.arguments import complete_line

    typed, suggestions = complete_line(line)
    for text, remark in ((each.text, each.remark) for each in suggestions if each.text.isprintable()):
        if shell == "bash":
            click.echo(_for_bash(text, typed, word, line))
        else:
            click.echo(f"{text}\t{remark}" if shell == "fish" and remark.isprintable() else text)


def _for_bash(text: str, typed: str, word: str, line: str) -> str:
    """Bash replaces only `word`, the part after the last `=` or opening quote, and it quotes nothing."""
    quote = line.removesuffix(word)[-1:]
    if quote == "'":
        return text[len(typed) - len(word) :].replace("'", "'\\''")
    rest = text[len(typed) - len(re.sub(r"\\(.)", r"\1", word)) :]
    return re.sub(r'["$`\\]' if quote == '"' else r"[^\w=/.,~+-]", r"\\\g<0>", rest)
