"""`proactive study`: people talk with agents, in a browser."""

import argparse
import gc
import ipaddress
import warnings
from pathlib import Path

from proactive_bench.commands.options import at_least
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, nargs="?", help="the study, in TOML")
    add("--out", type=Path, metavar="DIR", help="where the answers go; the same command resumes")
    add("--host", default="127.0.0.1", help="default: %(default)s, for a proxy that adds HTTPS")
    add("--port", type=at_least(0), default=8000, help="default: %(default)s")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--preview", action="store_true", help="try the study, and keep nothing")
    mode(
        "--delete",
        metavar="ID",
        help="erase the participant with this code or recruiting id from DIR, and its reports",
    )


def run(args: argparse.Namespace) -> int:
    if not (args.out or args.preview):
        raise ValueError("give --out DIR for the answers, or --preview to keep none")
    if args.delete is not None:
        return _delete(args.out, args.delete)
    if not args.file:
        raise ValueError("give the study's file: proactive study study.toml --out DIR")
    _serve(args.file, None if args.preview else args.out, args.host, args.port)
    return 0


def _serve(file: Path, out: Path | None, host: str, port: int) -> None:
    # The application comes first, as what it lacks names the right extra.
    from proactive_bench.study import app, flow, folder, materials, server, simulation  # noqa: F401

    study = materials.load_materials(file)
    with server.listen(host, port) as listener, folder.running(study, out) as store:
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            warnings.warn("others can reach this port, and it has no HTTPS", stacklevel=1)
        if out:
            simulation.store_predictions(study, store)
            count, finished = store.row("SELECT count(*), count(finished) FROM participants")
            print(f"{count:,} have consented so far, and {finished:,} have finished.")
            print(printable(f"The completion code is {store.fact('completion_code')}."))
        else:
            print("This is a preview, which keeps nothing. The tasks are:")
            for task in study.design["tasks"]:
                print(printable(f"  {task['start']} -> {task['goal']}"))
        web = server.create_server(flow.Flow(study, store))
        gc.freeze()  # Searching the libraries' objects for garbage would stall everybody.
        print(f"Open {server.address_of(listener)} in a browser. Ctrl-C stops.", flush=True)
        web.run([listener])


def _delete(out: Path, name: str) -> int:
    from proactive_bench.study.folder import delete_participant

    for path in delete_participant(out, name.strip()):
        warnings.warn(f"{path} was edited or isn't ours, so check it yourself", stacklevel=1)
    print(printable(f"Deleted {name}, and the reports. `proactive report` makes new ones."))
    return 0
