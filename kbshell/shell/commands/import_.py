"""`kbshell import`: take in a DMN model, a NEST base, or kbshell's own JSON."""

import click

from kbshell.errors import counted, listing
from kbshell.shell.command import Command, force_option, json_option, output_option, pass_session
from kbshell.shell.outputs import BASE, Output
from kbshell.shell.session import Session


@click.command("import", cls=Command)
@click.argument("file")
@output_option
@force_option
@json_option
@pass_session
def command(session: Session, file: str, output: str | None, force: bool, as_json: bool) -> None:
    """Turn a DMN model, a NEST base or the JSON of `export` into a .kb file.

    What is not carried over is listed.

    \b
    Examples:
      kbshell import lending.dmn -o lending.kb
      kbshell import garden.xml -o garden.kb
      kbshell import loan.json -o loan.kb
    """
    from kbshell.exchange.importing import import_and_list

    target = Output(output, BASE, force)
    imported, screen = import_and_list(file), session.screen
    base = imported.base
    session.deliver(base, target, show=not as_json)
    if as_json:
        screen.json(imported.to_json() | {"output": output})
        return
    tell = screen.say if output or session.in_shell else screen.note
    goals = f" for {listing(base.goals)}" if base.goals else ""
    tell(f"Imported {counted(base.size.rules, 'rule')}{goals}{f' into {output}' if output else ''}.")
    if imported.omissions:
        tell("Not carried over:")
        for omission in imported.omissions:
            tell(f"  {omission}")
