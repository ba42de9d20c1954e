"""Which files are ranked first for a task."""

from codebase import ask, commit, write

from second_brain.code.map import relevance


def ranking(world, task):
    def rank(code):
        return [each.path for each in relevance.rank(code.corpus, code.history, task, 10)]

    return ask(world, rank)


def test_fillers_neither_outweigh_a_tasks_words_nor_crowd_them_out(world):
    chatty = "# Hey, you can have a look if you think we should, please. Thanks.\n"
    write(world.project, {"a.py": chatty, "b.py": "refund = 1\n", "c.py": "once = 1\n"})
    assert ranking(world, "hey can you please have a look at refunds, thanks")[0] == "b.py"
    rambling = " ".join(sorted(relevance.FILLERS - {"onc"}))
    assert "b.py" in ranking(world, f"{rambling} refunds")
    assert ranking(world, "can you please fix `once`")[0] == "c.py"


def test_a_word_that_most_commits_have_counts_less(world):
    write(world.project, {"a.py": "# improve\n", "b.py": "# ledger\n", "notes.txt": ""})
    commit(world, "Start")
    assert ranking(world, "improve ledger") == ["a.py", "b.py"]
    commit(world, "Improve the notes", "notes.txt")
    assert ranking(world, "improve ledger") == ["b.py", "a.py"]


def test_a_short_name_and_a_scope_point_to_a_file(world):
    write(world.project, dict.fromkeys(("a.py", "config.py", "lexer.py", "parser.py"), "# crash\n"))
    assert ranking(world, "crash in the configuration")[0] == "config.py"
    assert ranking(world, "fix(parser): crash in the lexer")[0] == "parser.py"


def test_files_that_name_the_best_one_or_share_its_folder_follow_it(world):
    files = {"pay/ledger.py": "# rounding\n", "pay/tax.py": "", "web/view.py": "import ledger\n"}
    write(world.project, files | {"other/mail.py": "import os\n"})
    first, *rest = ranking(world, "rounding")
    assert (first, set(rest)) == ("pay/ledger.py", {"pay/tax.py", "web/view.py"})
