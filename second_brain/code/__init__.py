"""Knowledge of a repository's code.

`languages` and `parsing` read source files, and `map` stores their symbols and calls. `claims`
draws facts from the map: routes, the runbook, constraints. `cross_repo` joins the maps of several
repositories. The modules at this level answer the `sb code` commands and the code tools.

To add a language, see `languages`, whose table is `PARSED_LANGUAGES` in `languages/table.py`.
"""
