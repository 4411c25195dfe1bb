"""`fspcs prepare`: one subcommand for each source of labelled scenes."""

import typer

app = typer.Typer(
    help="Turn labelled scenes into data for fspcs train and evaluate.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
