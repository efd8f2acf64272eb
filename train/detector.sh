#!/usr/bin/env bash
# Rebuilds hpe_tf/models/detector.tflite. Run it on a GPU: one CPU core makes about 20 of the two million scenes a second.
# Usage: train/detector.sh RENDERS FAIRFACE BACKGROUNDS TEACHER RUN
#   RENDERS      from hpe render
#   FAIRFACE     the train folder of FairFace's tight chips
#   BACKGROUNDS  from train/backgrounds.py
#   TEACHER      a pose model's .keras file, which finds the chips' landmarks
set -euo pipefail
renders=$1 fairface=$2 backgrounds=$3 teacher=$4 run=$5

hpe train detector --source "$renders" --target "$fairface" -o "$run" \
    --set backgrounds="$backgrounds" --set teacher="$teacher" \
    --set 'credits=["FairFace by Kärkkäinen and Joo, CC BY 4.0", "Backgrounds under the permissive terms in NOTICE"]'
hpe export "$run" --precision int8 -o "$(dirname "$0")/../hpe_tf/models/detector.tflite"
