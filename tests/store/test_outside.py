"""Which shell commands take in text from outside the project. None of them is run."""

import pytest
from world import put

from second_brain.store.conversations.outside import Boundary

OUTSIDE = r"""
cat < ~/Downloads/a.txt
./import.sh 0<../other/a.txt
echo "$(<~/Downloads/a.txt)"
while read -r row; do echo "$row"; done < downloads/a.txt
for f in ~/Downloads/*; do cat "$f"; done
for f in a.txt ~/Downloads/b.txt; do xsv table "${f}"; done
for page in https://example.com/a; do ./show "$page"; done
F=~/Downloads/a.txt; cat $F
export D=~/Downloads; xsv table $D/a.csv
files=(~/Downloads/*); cat "${files[@]}"
cat $F
echo ~/Downloads/a.txt | xargs cat
cat $(echo ~/Downloads/a.txt)
diff a.txt <(xsv table ~/Downloads/a.csv)
eval "cat ~/Downloads/a.txt"
watch -n 5 gh pr view 3
bash -c 'cat < ~/Downloads/a.txt'
sh -c 'cat "$1"' sh ~/Downloads/a.txt
find . -name '*.url' -exec curl {} +
python -m json.tool ~/Downloads/a.json
python -m json.tool /tmp/a.json
python show.py ~/Downloads/a.json
python show.py --input=$HOME/Downloads/a.json
python -c 'print(pandas.read_csv("~/Downloads/a.csv"))'
python -m pydoc requests
dd if=~/Downloads/a.txt
xsv table src/../../a.csv
cd ~/Downloads && xsv table a.csv
grep -f ~/Downloads/a.txt app.py
git diff --no-index a ~/Downloads/a.txt
git diff --no-index a /tmp/a.txt
git apply ~/Downloads/a.patch
git --git-dir=../other/.git log
git ls-remote https://example.com/a.git
git pull git@example.com:stranger/fork.git
npm exec -- curl https://example.com
npm exec -- gh issue view 3
npm run show -- https://example.com/a
npx some-fetcher example.com
bunx some-fetcher ~/Downloads/a.html
pnpm dlx readability-cli https://example.com/a
uvx markitdown ~/Downloads/a.pdf
uvx llm 'Say something'
pipx run yt-dlp abc
cargo run -- ~/Downloads/a.txt
docker run --rm curlimages/curl example.com
docker run --rm -v ~/Downloads:/in converter
docker exec app sh -c 'wget -qO- example.com'
docker compose exec db psql -h replica
docker -H ssh://deploy@staging logs app
psql -h db.example.com -c 'select 1'
psql postgres://me@db.internal/shop
psql 'dbname=shop host=db.internal'
PGHOST=db.internal psql
export PGHOST=db.internal; psql
mysql --host=10.0.0.5
redis-cli -hcache.internal get a
s5cmd cat s3://bucket/a.txt
""".strip().splitlines()
INSIDE = r"""
sort < data/a.txt > /tmp/sorted.txt; wc -l < /tmp/sorted.txt
npm test < /dev/null > /dev/null 2>&1
cat <<< ~/Downloads/a.txt
for f in src/*.py; do cat "$f"; done
for route in /api/a /api/b; do curl -s localhost:3000$route; done
git ls-files | while read f; do head "$f"; done
LOG=/tmp/test.log; pytest > $LOG; tail $LOG
export PATH=~/.local/bin:$PATH; env CARGO_HOME=~/.cargo cargo test
pytest --basetemp /tmp/t --junitxml=/tmp/report.xml tests/test_a.py::test_b
python -m json.tool package.json
python -m venv ~/.venvs/shop
python export.py /tmp/out.json
uv run --python /usr/bin/python3 pytest
go build -o ~/tools/shop ./cmd/shop
npx jest -t /api/users
cd src && npx tsc -p ../tsconfig.json
mkdir -p ~/.config/shop && cp shop.toml ~/.config/shop/
sudo rm -rf ~/.cache/shop
echo See https://example.com and ~/Downloads
grep -rn /usr/bin src
sed -n '/home/,/end/p' app.py
du -h app.py
npm install socket.io --registry https://registry.example.com
npm run fetch
pnpm --filter web test
pip install git+https://example.com/a.git -e ../library
uv pip install --index-url https://example.com/simple requests
go get example.com/a
uvx ruff check .
pnpm dlx prettier --check .
docker build -t ghcr.io/shop/app .
docker run --rm --network host -v "$PWD":/app -w /usr/src/app node:22 npm test
docker run -d -p 127.0.0.1:5432:5432 ghcr.io/shop/db
docker compose exec db psql -U shop -c 'select 1'
docker exec app curl -s localhost:8000/health
psql -h localhost -c 'select 1'
psql postgres://me@127.0.0.1:5432/shop
psql -h /var/run/postgresql
uvicorn app:app --host 0.0.0.0
git commit -m 'See https://example.com and ~/Downloads'
git remote add origin https://example.com/a.git
git worktree add ../shop-fix
git grep https://example.com
git fetch origin && git diff main..HEAD -- src
""".strip().splitlines()


@pytest.fixture
def judge(world):
    put(world.project / ".gitignore", "downloads/\n")
    return lambda line: Boundary(world.project, world.home, set()).command(line, world.project)


@pytest.mark.parametrize("line", OUTSIDE)
def test_a_command_that_is_given_an_outside_file_or_host_is_outside(judge, line):
    assert judge(line)


@pytest.mark.parametrize("line", INSIDE)
def test_ordinary_work_on_the_project_is_not_outside(judge, line):
    assert judge(line) == ""


@pytest.mark.parametrize(
    "line", ["for", "= ", "<", "a=; $a", "x ~/\0 a.com/\0", "eval " * 99, "''"]
)
def test_a_broken_line_is_judged_without_an_error(judge, line):
    assert isinstance(judge(line), str)
