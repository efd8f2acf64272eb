// Boxes and axes over the picture, in the colours that hpe predict --draw uses.

import { centre, side } from "./geometry.js";

const AXIS_COLOURS = ["#ff4040", "#40e040", "#4090ff"];
const AXIS_SIGNS = [1, 1, -1]; // the head's z points backwards, and the line should come out of the nose
const AXIS_LENGTH = 0.6; // of the box's side
const NOSE_TIP = 30;

/** Draw on a canvas that covers `image` on the screen, at the screen's own resolution. */
export function drawFaces(canvas, image, faces) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  const pixel = image.width / canvas.clientWidth;
  context.scale(canvas.width / image.width, canvas.height / image.height);
  context.lineCap = "round";
  context.font = `600 ${13 * pixel}px system-ui, sans-serif`;
  context.shadowColor = "#000a";
  context.shadowBlur = 3 * devicePixelRatio;
  faces.forEach((face, index) => {
    const [x0, y0, x1, y1] = face.box;
    context.strokeStyle = context.fillStyle = "#fffd";
    context.lineWidth = 1.25 * pixel;
    context.strokeRect(x0, y0, x1 - x0, y1 - y0);
    if (faces.length > 1) context.fillText(index + 1, x0, y0 - 4 * pixel);
    context.lineWidth = Math.max(side(face.box) / 40, 2 * pixel);
    drawAxes(context, face);
  });
}

function drawAxes(context, { box, rotation, landmarks }) {
  const [x, y] = landmarks[NOSE_TIP] ?? centre(box);
  const axes = rotation.map((column, i) => column.map((value) => value * AXIS_SIGNS[i] * AXIS_LENGTH * side(box)));
  for (const i of [0, 1, 2].sort((a, b) => axes[b][2] - axes[a][2])) {
    context.strokeStyle = AXIS_COLOURS[i];
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + axes[i][0], y + axes[i][1]);
    context.stroke();
  }
}
