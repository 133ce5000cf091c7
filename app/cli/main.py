"""The `plates` command: finds the subcommand, and turns failures into a line and an exit code."""

import importlib
from typing import Any

import click

from app.cli.terminal import printable
from boards.errors import PlatesError
from config.settings import SettingsError

# name: (module:attribute, summary). The summaries are here so that `--help` imports no command.
_SECTIONS = {
    "Run the service": {
        "serve": ("processes:serve", "Run everything: HTTP, background work and Redis."),
        "web": ("processes:web", "Run only the HTTP workers."),
        "work": ("processes:work", "Run only the background roles."),
    },
    "Boards and scores": {
        "demo": ("demo:demo", "Fill a sample board, to have something to look at."),
        "boards": ("boards:boards", "List, create, change and drop boards."),
        "submit": ("scores:submit", "Post one score."),
        "top": ("scores:top", "Show the best players."),
        "rank": ("scores:rank", "Show where a player stands."),
        "group": ("scores:group", "Show a player's group in a league."),
        "import": ("importing.command:import_scores", "Load scores from a file or a Redis sorted set."),
        "export": ("export:export", "Write a ranking as CSV or JSON Lines."),
    },
    "Support": {
        "players": ("players:players", "Find players by name, and erase them."),
        "bans": ("players:bans", "List, impose and lift bans."),
        "history": ("repairs:history", "Show how a player's score came about."),
        "undo": ("repairs:undo", "Take updates back."),
        "correct": ("repairs:correct", "Set a player's score right."),
        "export-history": ("repairs:export_history", "Write a board's history as JSON Lines."),
        "trash": ("trash:trash", "List, restore and purge dropped boards."),
        "audit": ("audit:audit", "Show who changed what."),
    },
    "Operate": {
        "status": ("shards:status", "Show the health of every shard."),
        "keys": ("keys:keys", "List, create and revoke API keys."),
        "bands": ("bands:bands", "Chart a board's bands; pin and unpin boundaries."),
        "rebalance": ("bands:rebalance", "Even out a board's bands now."),
        "verify": ("bands:verify", "Check a board's sums, index and bounds."),
        "rebuild": ("shards:rebuild", "Load Redis again from the record."),
        "reshard": ("shards:reshard", "Change the number of shards, or a board's spread."),
        "skip": ("shards:skip", "Let a halted shard pass over a batch."),
        "clock": ("holds:clock", "Confirm a jump of the clock, or undo what a wrong one did."),
        "webhooks": ("holds:webhooks", "Hold and resume webhooks."),
        "backup": ("storage:backup", "Copy the embedded databases, while writes go on."),
        "restore": ("storage:restore", "Fill a data folder from a backup."),
        "move-log": ("storage:move_log", "Move the log from SQL to Kafka."),
    },
}
_COMMANDS = {name: target for section in _SECTIONS.values() for name, (target, _) in section.items()}
_EXIT_CODE_BY_STATUS = {400: 2, 413: 2, 404: 3, 401: 4, 403: 4, 503: 5}
_INTERRUPTED = 130


class _Plates(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, attribute = _COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(importlib.import_module(f"app.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:14}", summary) for name, (_, summary) in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PlatesError as error:
            message, exit_code = error.detail, _EXIT_CODE_BY_STATUS.get(error.status, 1)
        except SettingsError as error:
            message, exit_code = str(error), 2
        except UnicodeEncodeError as error:
            message, exit_code = f"{error.object[:80]!a} is not {error.encoding} text; check the locale", 2
        except BrokenPipeError:
            raise  # `plates export | head`: click ends quietly.
        except OSError as error:
            message, exit_code = str(error), 1
        except KeyboardInterrupt:
            message, exit_code = "interrupted", _INTERRUPTED
        click.echo(f"Error: {printable(message)}", err=True)
        ctx.exit(exit_code)


@click.group(cls=_Plates, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="plates", prog_name="plates")
def main() -> None:
    """Plates: real-time leaderboards with exact ranks and durable writes.

    Start with `plates serve`, then `plates demo`. Commands find the service by
    --data, or else by PLATES_URL and PLATES_ADMIN_KEY, or else in ./plates-data.
    """
