"""Entry points, jobs, environment variables and data stores."""

from codebase import ask, write

from second_brain.code.claims import compiler

APP = {
    "pyproject.toml": """
        [project]
        dependencies = ["psycopg[binary]>=3", "celery[redis]"]
        [project.scripts]
        shop = "shop.cli:main"
        """,
    "shop/tasks.py": """
        import os
        from celery import shared_task
        # os.environ["COMMENTED"]
        @shared_task(bind=True)
        def send_receipt(self):
            os.environ["WRITTEN"] = "1"
            return os.getenv("MAIL_HOST", "hidden-default")
        """,
    "shop/config.py": """
        class Config(BaseSettings):
            model_config = SettingsConfigDict(env_prefix="shop_")
            debug: bool = False
        """,
    "shop/management/commands/restock.py": "",
    "web/worker.ts": """
        import { Worker } from "bullmq"
        const { PORT = "1,hidden" } = process.env
        new Worker("mail", () => process.env.MAIL_HOST)
        """,
    "cmd/api/main.go": 'package main\nfunc main() { os.Getenv("GO_ADDRESS") }\n',
    "src/lib.rs": 'fn f() { std::env::var("RUST_LEVEL"); }\n',
    "App.java": 'class App { String a = System.getenv("JAVA_MODE"); }\n',
    "tests/test_it.py": 'import os\nos.getenv("ONLY_TESTED")\nif __name__ == "__main__": pass\n',
    "Dockerfile": 'FROM python\nCMD ["gunicorn", "shop:app", "--key=hidden"]\n',
    "compose.yaml": "services:\n  db:\n    image: mongo:7\n",
    ".github/workflows/scan.yml": "on:\n  schedule:\n    - cron: '0 3 * * *'\n",
    ".env.example": "SAMPLED=hidden-sample\n",
    ".env": "PRIVATE=hidden-value\n",
}


def test_what_runs_is_found_by_name_with_no_value_and_nothing_of_tests(world):
    write(world.project, APP)
    brain = ask(world, compiler.current, ["behaviour"])
    found = {claim.id: claim for claim in brain.claims if claim.source == "runtime"}
    assert set(found) == {
        *("entry:shop", "entry:cmd/api/main.go", "entry:Dockerfile"),
        *("job:shop/tasks.py#send_receipt", "job:web/worker.ts#mail", "job:manage.py restock"),
        *("job:.github/workflows/scan.yml", "store:PostgreSQL", "store:Redis", "store:MongoDB"),
        *("env:MAIL_HOST", "env:SHOP_DEBUG", "env:PORT", "env:GO_ADDRESS", "env:RUST_LEVEL"),
        *("env:JAVA_MODE", "env:SAMPLED"),
    }
    assert found["env:MAIL_HOST"].data["files"] == ["shop/tasks.py", "web/worker.ts"]
    assert (found["env:MAIL_HOST"].line, found["entry:shop"].line) == (7, 4)
    assert found["entry:Dockerfile"].data["summary"] == "container that runs gunicorn shop:app"
    assert "hidden" not in repr(found)


def test_an_edit_is_followed_and_a_malformed_manifest_loses_nothing_else(world):
    write(world.project, APP)
    ask(world, compiler.current, ["behaviour"])
    write(world.project, {"App.java": "class App {}", "pyproject.toml": "[project]\nname = \n"})
    brain = ask(world, compiler.current, ["behaviour"])
    ids = {claim.id for claim in brain.claims}
    assert "env:JAVA_MODE" not in ids
    assert {"env:PORT", "store:MongoDB"} <= ids
    assert any(problem.startswith("pyproject.toml:2: ") for problem in brain.problems)
