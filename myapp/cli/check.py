import os

import click

from myapp.cli.context import load_settings, workspace_as_it_is


@click.command()
def check() -> None:
    """Say what is misconfigured or damaged, and what to do. It changes nothing."""
    from myapp.core.util.text import printable
    from myapp.monitoring.check.report import check_workspace

    settings = load_settings()
    if not settings.data_dir.is_dir():
        raise click.ClickException(
            f"There is no workspace at {settings.data_dir}. Set MONARK_DATA_DIR as the server does."
        )
    key_is_missing = not (settings.secret_key or os.path.lexists(settings.data_dir / "secret_key"))
    if key_is_missing:
        settings.secret_key = "missing"  # noqa: S105 Or opening the workspace would make one.
    faulty = {}
    with workspace_as_it_is(settings):
        for finding in check_workspace(key_is_missing=key_is_missing):
            click.echo(f"{finding.topic}: {printable(finding.text)}")
            if finding.level != "sound":
                colour = "red" if finding.level == "fault" else "yellow"
                click.secho(f"  {finding.level.title()}. {finding.advice}", fg=colour)
            if finding.level == "fault":
                faulty[finding.topic.lower()] = True
    if faulty:
        raise click.ClickException(f"The check found faults in: {', '.join(faulty)}.")
