"""The runbook: the commands that install, build, test, lint and run a repository.

`provider` collects them from manifests, Makefiles and CI files. A command is only a hypothesis
until it has been run, and `evidence` adds what its runs have shown.
"""
