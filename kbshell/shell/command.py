"""The parts that commands are declared from, so that each option is spelt and explained once."""

import glob
import os
import re
from functools import partial
from itertools import pairwise
from typing import Any

import click

from kbshell.files import files_read
from kbshell.shell.session import Session

FINDINGS = 1  # the exit status after findings or failed tests: `raise click.exceptions.Exit(FINDINGS)`


class TableOption(click.Option):
    """An option about how a data file is read."""


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Expand wildcards in file names, which neither Windows nor kbshell's own shell has done."""
        valued = self.options_with_values()
        words = ([word] if before in valued else _matches(word) for before, word in pairwise(["", *args]))
        return super().parse_args(ctx, [word for each in words for word in each])

    def options_with_values(self) -> set[str]:
        options = (each for each in self.params if isinstance(each, click.Option) and not each.is_flag)
        return {flag for each in options for flag in each.opts}

    def invoke(self, ctx: click.Context) -> Any:
        before = files_read.set(set())
        try:
            return super().invoke(ctx)
        finally:
            files_read.reset(before)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """A command's own options come first, then those of every command that reads a table."""
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        for title, for_table in (("Options", False), ("Reading the table", True)):
            chosen = [each for each in options if isinstance(each, TableOption) == for_table]
            if rows := [
                (record[0], each.help or "") for each in chosen if (record := each.get_help_record(ctx))
            ]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def get_short_help_str(self, limit: int = 45) -> str:
        """The whole first sentence, which a list of commands wraps."""
        return super().get_short_help_str(200)


def _matches(word: str) -> list[str]:
    """The files that a pattern such as `rules/*.kb` stands for. Any other word stands for itself."""
    is_pattern = re.search(r"[*?]", word) and re.search(r"\.\w+$|[/\\]", word) and not os.path.exists(word)
    return (sorted(glob.glob(os.path.expanduser(word), recursive=True)) if is_pattern else []) or [word]


class Group(click.Group):
    command_class = Command


pass_session = click.make_pass_decorator(Session, ensure=True)

# In the shell, a first argument named `kb` may be left out, and is then the current base.
kb_argument = click.argument("kb")
more_argument = click.argument("more", nargs=-1, metavar="[KB]...")
whole_option = click.option(
    "--whole", is_flag=True, help="In place of a file that another includes, take that other one."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Seed for random choices."
)
_output = partial(
    click.option, "-o", "--output", type=click.Path(), metavar="FILE", help="The file to write."
)
# Most results go to standard output unless a file is named, so `-o -` is the same as no -o.
output_option = _output(callback=lambda context, option, name: None if name == "-" else name)
extra_output_option = _output()  # for a command that does something else without it
force_option = click.option(
    "--force", is_flag=True, help="Overwrite a file that is not an earlier result of this kind."
)
trace_option = click.option("--trace", is_flag=True, help="Show each step.")
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop then, with the best so far.",
)
