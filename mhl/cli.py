"""The `mhl` command, which turns every failure into one line."""

import importlib
import pkgutil
import sys

import click

from corpus.errors import MhlError
from mhl import commands

EXTRA_OF_MODULE = {
    **dict.fromkeys(("aiokafka", "faust", "kafka", "prometheus_client"), "cluster"),
    **dict.fromkeys(
        ("matplotlib", "onnx", "onnxscript", "opencc", "rjieba", "sklearn", "torch", "transformers"), "train"
    ),
}


class Commands(click.Group):
    """The modules of `mhl.commands`. They import their libraries only when run, to keep `--help` quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except MhlError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if (extra := EXTRA_OF_MODULE.get(error.name or "")) is None:
                raise
            raise click.ClickException(
                f"This needs {error.name}. In mhl's folder, run `make setup` or `pip install '.[{extra}]'`."
            ) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error}. Check the path, its permissions and the disk.") from error


@click.group(cls=Commands)
@click.version_option(package_name="mhl")
def cli() -> None:
    """Find PTT posts whose authors speak of a mental disorder, distress or seeking help."""


def main() -> None:
    try:
        sys.exit(cli(prog_name="mhl", standalone_mode=False))
    except click.UsageError as error:
        if isinstance(error, click.exceptions.NoArgsIsHelpError):
            error.show()
        else:
            command = error.ctx.command_path if error.ctx else "mhl"
            click.echo(f"Error: {error.format_message()} See `{command} --help`.", err=True)
        sys.exit(error.exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
