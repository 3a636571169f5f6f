"""The list of commands, and how their errors reach the terminal."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated, NoReturn

import typer

from sparsight._text import abridged, printable, reason
from sparsight.cli.audit import audit
from sparsight.cli.demo import demo
from sparsight.cli.detect import detect
from sparsight.cli.editing import add, relabel, remove
from sparsight.cli.evaluate import evaluate
from sparsight.cli.explain import explain
from sparsight.cli.fit import fit
from sparsight.cli.info import info
from sparsight.cli.predict import predict
from sparsight.cli.reproduce import reproduce
from sparsight.cli.review import review
from sparsight.cli.transform import transform

_CLOSED_PIPE = 141  # what a shell reports of a program that SIGPIPE ended
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    help="Image recognition from a few labelled examples by sparse representation.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo,
    fit,
    predict,
    detect,
    explain,
    review,
    add,
    relabel,
    remove,
    info,
    transform,
    evaluate,
    audit,
):
    app.command()(command)
app.add_typer(reproduce, name="reproduce")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"sparsight {version('sparsight')}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit with its status. An error is one line on standard error."""
    if arguments is None:
        # The process is ours. Searching the libraries' objects for cycles, as they load and again
        # at exit, would be a quarter of a short command's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may be outside its encoding.
    # Typer expands wildcards on Windows, but only where it reads the command line itself.
    given = None if arguments is None and sys.argv[1:] else list(arguments or ["--help"])
    with warnings.catch_warnings(), _unwinding_on_signals():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            status = app(given, "sparsight", standalone_mode=False)
            print(end="", flush=True)
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            if os.environ.get("SPARSIGHT_TRACEBACK"):
                raise
            status = _report(error)
            _drop_unwritable_output()
    sys.exit(status or 0)


def _report(error: BaseException) -> str | int | None:
    """Say what went wrong, if anything needs saying, and return the exit status."""
    # Typer and Rich turn a closed pipe into an exit of their own.
    if isinstance(error, BrokenPipeError) or isinstance(error.__context__, BrokenPipeError):
        return _CLOSED_PIPE
    match error:
        case SystemExit():
            return error.code
        case KeyboardInterrupt():
            return 128 + signal.SIGINT
        case typer.TyperException():
            _say("error", error.format_message())
            return error.exit_code
        case MemoryError():
            _say("error", f"out of memory: {error}".removesuffix(": "))
        case ValueError() | OSError() | ImportError():
            _say("error", reason(error))
        case _:
            # Typer turns an EOFError into an Abort, which has no message.
            cause = (isinstance(error, typer.Abort) and error.__cause__) or error
            advice = "set SPARSIGHT_TRACEBACK=1 to see where"
            _say("error", f"unexpected {type(cause).__name__}: {abridged(cause)} ({advice})")
    return 1


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let a request to stop remove drafts as Ctrl-C does. An ignored signal stays ignored."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    with ExitStack() as restore:
        for stop in stops if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(stop) == signal.SIG_DFL:
                signal.signal(stop, lambda number, _: sys.exit(128 + number))
                restore.callback(signal.signal, stop, signal.SIG_DFL)
        yield


def _drop_unwritable_output() -> None:
    """Python would try it again on exit, and complain."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {printable(str(message).replace(chr(10), ' '))}", file=sys.stderr)
