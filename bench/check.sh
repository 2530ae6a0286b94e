#!/bin/sh
# Times `refract check` on the blur benchmark against a plain run on the ref device.
# usage: bench/check.sh REFRACT FOLDER, where FOLDER is the blur that bench/shaders/prepare.py wrote.
set -eu
[ $# = 2 ] || { echo "usage: $0 REFRACT FOLDER" >&2; exit 2; }
format='%U s user, %S s system, %M KiB at the peak'
/usr/bin/time -f "run on ref: $format" "$1" run --quiet --device ref "$2/pipeline.yaml" "$2/shader.dxil"
/usr/bin/time -f "check: $format" "$1" check --wave-size 32 "$2/pipeline.yaml" "$2/shader.dxil"
