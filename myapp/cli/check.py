import click

from myapp.cli.context import workspace_as_it_is


@click.command()
def check() -> None:
    """Check the database, its migrations and the uploads. It changes nothing."""
    from myapp.admin.backup.check import check_workspace

    faulty = []
    with workspace_as_it_is():
        for finding in check_workspace():
            click.echo(f"{finding.topic}: {finding.text}")
            if not finding.sound:
                faulty.append(finding.topic.lower())
    if faulty:
        raise click.ClickException(f"The check found faults in: {', '.join(faulty)}.")
