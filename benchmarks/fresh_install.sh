#!/usr/bin/env bash
# Install from a built wheel and from a git URL, each into a clean environment outside the checkout, and run the demo
# with no display. Only what is committed is installed.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset DISPLAY WAYLAND_DISPLAY PYTHONPATH
python3 -m pip wheel -q --no-deps "git+file://$project"
for source in "$scratch"/gap_env-*.whl "git+file://$project"; do
    rm -rf venv gap-demo.png
    python3 -m venv venv
    venv/bin/pip install -q --no-compile "$source"
    venv/bin/gap-env demo
    test -s gap-demo.png
    echo "ok: $source"
done
