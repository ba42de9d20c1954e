"""`sb`. Hooks branch off here, before anything slow is imported."""

import gc
import os
import sys

if not __package__:  # Run as a file by the launcher, with an isolated path.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and arguments[1:] not in (["--help"], ["-h"]):
        gc.disable()  # A hook lives for milliseconds, so collecting garbage only slows it.
        from second_brain.hooks import cold

        event, *options = arguments[1:] or [""]
        cold.run(event, "".join(options).partition("--client")[2].removeprefix("="))
        return

    import atexit

    # Most objects come from imports and are never garbage. With the default settings, collections
    # during imports and at exit take a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)

    from second_brain import install
    from second_brain.errors import UserError

    try:
        if arguments[:1] == ["uninstall"] and not install.activate():
            from second_brain.cli import uninstall

            uninstall.main(arguments[1:])
            return
        is_demo = arguments[:1] == ["demo"] or install.IN_DEMO in os.environ
        stage = install.FIRST if is_demo else install.READY
        if not install.ensure(stage, background=arguments == ["drain", "--background"]):
            return
    except UserError as problem:
        sys.exit(f"sb: {problem}")

    from second_brain.cli.main import run

    try:
        run(arguments)
    except SystemExit as ended:
        if arguments[:1] in (["query"], ["recall"]) and not ended.code:
            # Unloading the model takes a tenth of a search, and everything is printed and closed.
            os._exit(0)
        raise


if __name__ == "__main__":
    main()
