#!/usr/bin/env bash
# Install the lowest version of every dependency that pyproject.toml allows, and run the tests. It needs uv.
#     benchmarks/lowest.sh [PYTEST ARGUMENTS...]
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${VENV:-$(mktemp -d)}
[ -n "${VENV:-}" ] || trap 'rm -rf "$venv"' EXIT
uv venv -q --clear --python 3.11 "$venv"
uv pip compile -q pyproject.toml --python "$venv" --resolution lowest-direct --no-annotate -o "$venv/lowest.txt" \
    --extra clevr --extra physics --extra pretrained --extra lab > /dev/null
uv pip install -q --python "$venv" -c "$venv/lowest.txt" ".[clevr,physics,pretrained,lab,dev]"
"$venv/bin/pytest" -n 2 "$@"
