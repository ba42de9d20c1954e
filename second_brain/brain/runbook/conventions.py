"""The commands that a manifest implies by being there: Go, Cargo, Maven, Gradle and Bundler."""

import posixpath
import re
from collections.abc import Callable, Iterator

from second_brain.brain import formats
from second_brain.brain.runbook.candidates import CONVENTION, Candidate, manifests, nearest
from second_brain.claims import Repository

Commands = list[tuple[str, str]]  # Each with its purpose first.
Has = Callable[[str], bool]  # Whether the manifest's folder has this file.
GRADLE = ("settings.gradle.kts", "settings.gradle", "build.gradle.kts", "build.gradle")


def commands(view: Repository) -> Iterator[Candidate]:
    paths = set(view.paths)
    for names, suffixes, reader in (
        (("go.mod",), (".go",), _go),
        (("Cargo.toml",), (".rs",), _cargo),
        (("pom.xml",), (".java", ".kt"), _maven),
        (GRADLE, (".java", ".kt"), _gradle),
        (("Gemfile",), (".rb",), _bundler),
    ):
        for path in manifests(view, *names):
            folder = posixpath.dirname(path)
            above = folder and nearest(paths, posixpath.dirname(folder), *names)
            # A member of a workspace is built from its top. A Go module stands alone.
            if nearest(paths, folder, *names) == path and (not above or reader is _go):
                for purpose, command in reader(view, path, _beside(paths, folder)):
                    yield Candidate(command, purpose, path, 1, CONVENTION, suffixes=suffixes)


def _beside(paths: set[str], folder: str) -> Has:
    return lambda name: posixpath.join(folder, name) in paths


def _go(view: Repository, path: str, has: Has) -> Commands:
    found = [("build", "go build ./..."), ("test", "go test ./...")]
    if any(has(f".golangci.{ending}") for ending in ("yml", "yaml", "toml")):
        found.append(("lint", "golangci-lint run"))
    found.append(("lint", "go vet ./..."))
    start = re.escape(path.removesuffix("go.mod"))
    for main in view.named("main.go"):
        if program := re.fullmatch(rf"{start}(cmd/(?:[\w.-]+/)?)?main\.go", main):
            found.append(("run", f"go run ./{program[1] or ''}".rstrip("/")))
    return found


def _cargo(view: Repository, path: str, has: Has) -> Commands:
    manifest = formats.toml(view, path)
    # With no package at the top, Cargo takes the whole workspace unasked.
    scope = " --workspace" if {"workspace", "package"} <= manifest.keys() else ""
    found = [("build", f"cargo build{scope}"), ("test", f"cargo test{scope}")]
    found += [("lint", f"cargo clippy{scope}"), ("lint", "cargo fmt --all --check")]
    return found + [("run", "cargo run")] * (has("src/main.rs") or "bin" in manifest)


def _maven(view: Repository, path: str, has: Has) -> Commands:
    tool = "./mvnw" if has("mvnw") else "mvn"
    found = [("build", f"{tool} package -DskipTests"), ("test", f"{tool} test")]
    text = view.read(path)
    found += [("lint", f"{tool} spotless:check")] * ("spotless-maven-plugin" in text)
    return found + [("run", f"{tool} spring-boot:run")] * ("spring-boot-maven-plugin" in text)


def _gradle(view: Repository, path: str, has: Has) -> Commands:
    tool = "./gradlew" if has("gradlew") else "gradle"
    builds = [posixpath.join(posixpath.dirname(path), name) for name in GRADLE if has(name)]
    is_spring = any("org.springframework.boot" in view.read(each) for each in builds)
    found = [("build", f"{tool} assemble"), ("test", f"{tool} test")]
    return found + [("run", f"{tool} bootRun")] * is_spring


def _bundler(view: Repository, path: str, has: Has) -> Commands:
    is_rspec, is_rails = has(".rspec") or has("spec/spec_helper.rb"), has("bin/rails")
    possible = [
        ("install", "bundle install", True),
        ("test", "bundle exec rspec", is_rspec),
        ("test", "bin/rails test", is_rails and not is_rspec),
        ("test", "bundle exec rake test", has("Rakefile") and not is_rails and not is_rspec),
        ("lint", "bundle exec rubocop", has(".rubocop.yml")),
        ("run", "bin/rails server", is_rails),
    ]
    return [(purpose, command) for purpose, command, applies in possible if applies]
