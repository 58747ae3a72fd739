#!/usr/bin/env bash
# Runs Molecule scenarios, two at a time: each spends half its time waiting for nodes. Run it as `make scenarios`.
# Usage: scenarios.sh SCENARIO...
set -euo pipefail
cd "$(dirname "$0")/.."

run() {
    local log=.lab/$1.log
    if molecule test --scenario-name "$1" >"$log" 2>&1 </dev/null; then
        grep -E 'PASSED|passed' "$log"
        echo "scenario $1 passed in $SECONDS s"
    else
        cat "$log"
        echo "scenario $1 FAILED"
        return 1
    fi
}
export -f run
export COLUMNS=200 NO_COLOR=1

mkdir -p .lab
molecule/lab/lab build
printf '%s\n' "$@" | xargs --max-procs "${LANES:-2}" --replace bash -c 'run {}'
