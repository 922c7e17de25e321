#!/usr/bin/env bash
# Leave a `multiqc` command in the given folder. It has an environment of its own, apart from cosift's dependencies.
set -euo pipefail
tools=$(cd "$1" && pwd)
home="$tools/multiqc-1.35"

if [ ! -x "$home/bin/multiqc" ]; then
    "${PYTHON:-python3}" -m venv "$home"
    "$home/bin/pip" install -q --disable-pip-version-check multiqc==1.35
fi
ln -sf "$home/bin/multiqc" "$tools/multiqc"
