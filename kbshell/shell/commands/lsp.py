"""`kbshell lsp`: the language server."""

import click

from kbshell.shell.command import Command


@click.command("lsp", cls=Command)
@click.option("--stdio", is_flag=True, hidden=True, help="Some editors add this. It is the only way.")
def command(stdio: bool) -> None:
    """Serve an editor on standard input and output: diagnostics, completion, navigation and tests.

    An editor starts this command itself. The manual's page on editors has the set-up.

    \b
    Example:
      kbshell lsp
    """
    from kbshell.lsp.server import serve

    serve()
