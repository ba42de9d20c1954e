"""Guards: checks on the agent's tool calls, made before a call runs.

`calls.judge` is the way in. It parses a command line into `Step`s (`script`, `powershell`), and
gives each step to every guard in the table `GUARDS`, in `table.py`.

To add a guard, write a function `(step, context, earlier)` that yields a `Verdict` for each danger
in the step, like `deletes.check_disk_wipe`, and add a row for it to `GUARDS`.

Edits to files are judged by `writes`, and a file that was just written by `quality`. `confirm`
lists the calls to Second Brain itself that need the person's approval.
"""
