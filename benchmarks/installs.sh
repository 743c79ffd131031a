#!/usr/bin/env bash
# Install into clean environments, and step and render in each. Needs a package index and several minutes.
#     benchmarks/installs.sh [PYTHON...]
# The first interpreter also installs beside the distributions that clash with ours, in both orders.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
[ $# -gt 0 ] || set -- python3
clashing="stable-baselines3[extra] gymnasium[other]"

check() {
    local python=$1
    shift
    rm -rf venv
    "$python" -m venv venv
    for packages in "$@"; do
        # shellcheck disable=SC2086
        venv/bin/pip install -q --no-compile $packages
    done
    venv/bin/python - <<'PYTHON'
import gymnasium as gym
from gap_env.reasoner import SHIPPED_FOR
for env_id in SHIPPED_FOR:
    env = gym.make(env_id, render_mode="rgb_array", glimpses=2)
    env.reset(seed=0)
    while not (result := env.step(env.action_space.sample()))[2]:
        pass
    assert "answer" in result[4] and env.render().std() > 0
PYTHON
    echo "ok: $(venv/bin/python -V), $*"
}

check "$1" "${project}[clevr,physics]" "$clashing"
check "$1" "$clashing" "${project}[clevr,physics]"
for python in "$@"; do
    check "$python" "${project}[clevr,physics]"
done
