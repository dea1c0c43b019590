"""The parts that commands are declared from, so that each option is spelt and explained once."""

import click

from kbshell.shell.session import Session

FINDINGS = 1  # the exit status after findings or failed tests: `raise click.exceptions.Exit(FINDINGS)`

pass_session = click.make_pass_decorator(Session, ensure=True)

# In the shell, a first argument named `kb` may be left out, and is then the current base.
kb_argument = click.argument("kb")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seed for random choices."
)
output_option = click.option("-o", "--output", type=click.Path(), help="The file to write.")
force_option = click.option(
    "--force", is_flag=True, help="Overwrite an input, or a base that was edited by hand."
)
trace_option = click.option("--trace", is_flag=True, help="Show each step.")
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop then, with the best so far.",
)
