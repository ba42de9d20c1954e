"""A test's result is given only where the line and its output settle it."""

import pytest

from second_brain import testruns

GO = "ok  \tshop/a\t0.1s\nok  \tshop/b\t0.1s\nok  \tshop/c\t0.1s"
LINT = "a.py:1:1: F401 unused\nFound 1 error."


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("node --test | tail -20", "not ok 1 - refund\nok 2 - total\n# pass 1\n# fail 1", "fail"),
        ("node --test | tail -20", "not ok 1 - refund # TODO\n# pass 1\n# fail 0", "pass"),
        ("node --test | tail -1", "ok 2 - total", "ran"),
        ("go test ./... | head -3", GO, "ran"),
        ("go test ./... 2>&1 | head -n 30", GO, "pass"),
        ("go test ./... | head -3", "FAIL\tshop/a\t0.1s", "fail"),
        ("go test ./... | grep ok", GO, "ran"),
        ("go test ./... | grep -E 'ok|FAIL'", GO, "pass"),
        ("cargo test | grep ok", "test result: ok. 3 passed; 0 failed; finished in 0.01s", "ran"),
        ("pytest | grep passed", "5 passed in 0.1s", "pass"),
        ("pytest | tail", "5 passed, 1 error in 0.1s", "fail"),
        ("pytest | tail; ruff check .", f"5 passed in 0.1s\n{LINT}", "pass"),
        ("pytest\nls", "a.py", "ran"),
        ("bun test | tail", " 5 pass\n 1 fail", "fail"),
        ("turbo run test | tail", "a:test: 5 passed\nFailed:    b#test", "fail"),
        ("pytest -q && ruff check .", f"Exit code 1\n5 passed in 0.1s\n{LINT}", "pass"),
        ("pytest -q && ruff check .", "Exit code 1\n1 failed, 4 passed in 0.1s", "fail"),
        ("ruff check . && pytest", f"Exit code 1\n{LINT}", "ran"),
        ("make lint test", f"Exit code 2\n{LINT}", "ran"),
        ("pytest a && pytest b", "Exit code 4\n5 passed in 0.1s\nno such file: b", "ran"),
        ("cd api && pytest && echo done", "Exit code 2\nImportError", "fail"),
        ("./gradlew clean test", "Exit code 1", "fail"),
    ],
)
def test_the_result_is_that_of_the_tests(command, output, expected):
    call = ("Bash", command, output, output.startswith("Exit code"))
    assert testruns.result(command, output, testruns.status(*call)) == expected
    assert testruns.effect(*call) == expected.replace("ran", "")


def test_a_line_that_failed_after_its_tests_still_failed():
    assert testruns.status("Bash", "pytest && ruff check", "Exit code 1\n5 passed", True) == "fail"


def test_tests_are_known_among_other_tasks_and_in_a_container():
    tests = """./gradlew clean test, ./gradlew :app:test, gradle testDebugUnitTest, mvn clean test,
        mvn verify, docker compose exec web pytest, docker compose run --rm -e A=1 web pytest,
        docker exec -it web sh -c 'cd api && pytest', kubectl exec web -- pytest, bin/rails test,
        php artisan test, npm t, npm -w web test, pnpm -w test, make lint test, make -j 4 test,
        bazel test //..., flutter test, hatch test, nx test app, npx nx run app:test,
        turbo run test, pnpm turbo lint test, cargo +nightly test, yarn workspace web test"""
    others = """./gradlew build -x test, mvn verify -DskipTests, make -C test, npm i t,
        npm -w test ci, docker compose exec web pip install pytest,
        docker compose run pytest ls, docker rm test"""
    assert [line for line in tests.split(",") if not testruns.is_test(line.strip())] == []
    assert [line for line in others.split(",") if testruns.is_test(line.strip())] == []
