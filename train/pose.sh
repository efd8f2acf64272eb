#!/usr/bin/env bash
# Rebuilds the pose models in hpe_tf/models from nothing. Run it again to go on after a stop.
# Usage: train/pose.sh FAIRFACE WORK
#   FAIRFACE  the train folder of FairFace's tight chips (padding 0.25); its labels are not read
#   WORK      a folder for renders and runs. With the crop cache, they need 25 GB.
# On an H100 with 16 cores and KERAS_BACKEND=jax, the steps add up to about 12 minutes. Two CPU cores would need days.
set -euo pipefail
fairface=$1 work=$2 here=$(dirname "$0")
credits='["Faces: FairFace by Kärkkäinen and Joo, CC BY 4.0", "Heads: MakeHuman and Poly Haven assets, CC0 1.0", "Backgrounds: under the permissive terms in NOTICE"]'

[ -f "$work/backgrounds/CREDITS.txt" ] || python "$here/backgrounds.py" "$work/backgrounds"
hpe render -n 150000 -o "$work/renders"

train() {
    hpe train "$@" --source "$work/renders" --set backgrounds="$work/backgrounds" --set credits="$credits"
}

# Each network first learns from renders alone.
train large -o "$work/large-renders"
train default -o "$work/default-renders"

# The large one labels FairFace, averaging six views of each face, and learns from those labels. Then it teaches.
train distil -o "$work/large" --target "$fairface" --set start="$work/large-renders" --set teacher="$work/large-renders" \
    --set training.steps=1500 --set training.batch_size=64 --set training.learning_rate=1e-4 \
    --set training.warmup=50 --set consistency.ramp=50 --set training.average=0.997
train distil -o "$work/default" --target "$fairface" --set start="$work/default-renders" --set teacher="$work/large"

for name in default large; do
    cp "$work/$name/model.keras" "$here/../hpe_tf/models/$name.keras"
    hpe export "$work/$name" --precision int8 -o "$here/../hpe_tf/models/$name.tflite"
done
