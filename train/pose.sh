#!/usr/bin/env bash
# Rebuilds the pose models in hpe_tf/models from nothing. Run it again to go on after a stop.
# Usage: train/pose.sh FAIRFACE WORK
#   FAIRFACE  the train folder of FairFace's tight chips (padding 0.25); its labels are not read
#   WORK      a folder for renders and runs. With the crop cache, they need 35 GB.
# On an H100 with 16 cores and KERAS_BACKEND=jax, it takes about half an hour. Two CPU cores would need days.
set -euo pipefail
fairface=$1 work=$2 here=$(dirname "$0")
credits='["Faces: FairFace by Kärkkäinen and Joo, CC BY 4.0", "Heads: MakeHuman and Poly Haven assets, CC0 1.0", "Backgrounds: under the permissive terms in NOTICE"]'

[ -f "$work/backgrounds/CREDITS.txt" ] || python "$here/backgrounds.py" "$work/backgrounds"
hpe render -n 250000 -o "$work/renders"

train() {
    hpe train "$@" --source "$work/renders" --set backgrounds="$work/backgrounds" --set credits="$credits"
}

# Each network first learns from renders alone.
train "$here/pose/teacher.toml" -o "$work/teacher-renders"
train large -o "$work/large-renders"
train default -o "$work/default-renders"

# Usage: teach STUDENT TEACHER RECIPE [OPTION...]. The teacher labels FairFace, averaging six views of each face.
teach() {
    train "${@:3}" -o "$work/$1" --target "$fairface" --set start="$work/$1-renders" --set teacher="$work/$2"
}

teach teacher teacher-renders "$here/pose/student.toml" --set training.steps=4000 --set training.learning_rate=6e-4
teach large teacher "$here/pose/student.toml"
teach default teacher distil --set training.steps=26000 --set training.learning_rate=3e-3

for name in default large; do
    cp "$work/$name/model.keras" "$here/../hpe_tf/models/$name.keras"
    hpe export "$work/$name" --precision int8 -o "$here/../hpe_tf/models/$name.tflite"
done
