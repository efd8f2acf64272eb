// The page: where pictures come from, and what is shown of the results.

import { drawFaces } from "./drawing.js";
import { Estimator } from "./estimator.js";

const MAX_PIXELS = 16e6; // iOS refuses a larger canvas
const CAMERA_MIN_FACE = 1 / 8; // of the frame's shorter side
const LIVE_FRAMES = 30;
const BENCHMARK_MS = 2000;

const element = (id) => document.getElementById(id);
const [picture, overlay, video] = ["picture", "overlay", "video"].map(element);
const context = picture.getContext("2d", { willReadFrequently: true });
const nextPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

let estimator, builtInDetector, image, minFace;
let [faces, timings, facing, jobs] = [[], [], "user", Promise.resolve()];

/** Run jobs one at a time, because they share the networks, and show what goes wrong. */
function enqueue(job) {
  jobs = jobs.then(job).catch((error) => {
    stopCamera();
    say(error.message, "error");
  });
}

function say(message, kind = "") {
  Object.assign(element("status"), { textContent: message, className: kind });
}

async function download(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name} could not be loaded (${response.status}).`);
  return response.blob();
}

const bytesOf = async (blob) => new Uint8Array(await blob.arrayBuffer());

async function useModel(blob, name) {
  builtInDetector ??= await bytesOf(await download("detector.tflite"));
  const loaded = await Estimator.load(await bytesOf(blob), builtInDetector).catch((error) => {
    throw error instanceof RangeError ? new Error(`${name} is damaged or incomplete.`) : error;
  });
  estimator?.delete();
  [estimator, timings] = [loaded, []];
  const detector = loaded.detector.bytes === builtInDetector ? "" : ", with its own detector";
  element("model").textContent = `${name}, ${(blob.size / 1e6).toFixed(1)} MB${detector}`;
  if (image) await analyse();
}

async function usePhoto(blob, name) {
  // Python ignores colour profiles too.
  const options = { imageOrientation: "from-image", colorSpaceConversion: "none" };
  const bitmap = await createImageBitmap(blob, options).catch(() => {
    throw new Error(`${name} is not a picture that this browser can read.`);
  });
  stopCamera();
  grab(bitmap, bitmap.width, bitmap.height);
  bitmap.close();
  [minFace, timings] = [undefined, []];
  await analyse();
}

function useFile(file) {
  if (file) enqueue(() => (/\.(tflite|onnx|keras)$/i.test(file.name) ? useModel : usePhoto)(file, file.name));
}

async function startCamera() {
  if (!isSecureContext) throw new Error("Browsers share a camera only with https:// and localhost. Photos work here.");
  stopCamera();
  const wanted = { video: { facingMode: facing, width: 640, height: 480 } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch((error) => {
    throw new Error(`The camera could not be opened: ${error.message || error.name}.`);
  });
  video.srcObject = stream;
  await video.play();
  timings = [];
  showCameraState();
  awaitFrame(stream);
}

function awaitFrame(stream) {
  const step = async () => {
    if (video.srcObject !== stream) return;
    grab(video, video.videoWidth, video.videoHeight);
    minFace = CAMERA_MIN_FACE * Math.min(image.width, image.height);
    await analyse();
    awaitFrame(stream);
  };
  video.requestVideoFrameCallback(() => enqueue(step));
}

function stopCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
  showCameraState();
}

function showCameraState() {
  element("camera").textContent = video.srcObject ? "Stop camera" : "Start camera";
  element("flip").hidden = !video.srcObject;
}

function grab(source, width, height) {
  const scale = Math.min(1, Math.sqrt(MAX_PIXELS / (width * height)));
  [picture.width, picture.height] = [width * scale, height * scale];
  context.drawImage(source, 0, 0, picture.width, picture.height);
  image = context.getImageData(0, 0, picture.width, picture.height);
  element("frame").style.setProperty("--aspect", width / height);
}

async function measure() {
  const start = performance.now();
  faces = await estimator.predict(image, minFace);
  return { ...estimator.milliseconds, total: performance.now() - start };
}

async function analyse() {
  timings = [...timings.slice(1 - LIVE_FRAMES), await measure()];
  drawFaces(overlay, image, faces);
  element("faces").replaceChildren(...faces.map(faceRow));
  showTimings(timings, timings.length > 1 ? `Mean of the last ${timings.length} frames` : "One run, with set-up");
  say(`${faces.length || "No"} face${faces.length === 1 ? "" : "s"} in ${image.width} × ${image.height} pixels`);
}

async function benchmark() {
  stopCamera();
  say("Timing…");
  await nextPaint();
  const runs = [];
  for (const end = performance.now() + BENCHMARK_MS; performance.now() < end;) runs.push(await measure());
  await analyse();
  showTimings(runs, `Mean of ${runs.length} runs`);
}

function faceRow({ angles, score }, index) {
  const row = document.createElement("tr");
  const cells = [index + 1, ...angles.map((angle) => `${angle.toFixed(1)}°`), score.toFixed(2)];
  for (const cell of cells) row.insertCell().textContent = cell;
  return row;
}

/** Means, because browsers round their clocks to as much as a millisecond. */
function showTimings(runs, caption) {
  const mean = (stage) => runs.reduce((sum, run) => sum + run[stage], 0) / runs.length;
  for (const stage in runs[0]) {
    element(stage).textContent = `${mean(stage).toFixed(1)} ms`;
    element(stage).parentElement.style.setProperty("--share", mean(stage) / mean("total"));
  }
  element("timing").textContent = `${caption}. WebAssembly, one thread.`;
}

element("camera").onclick = () => enqueue(() => (video.srcObject ? stopCamera() : startCamera()));
element("flip").onclick = () => {
  facing = facing === "user" ? "environment" : "user";
  enqueue(startCamera);
};
element("open").onclick = () => element("file").click();
element("file").onchange = ({ target }) => {
  useFile(target.files[0]);
  target.value = "";
};
element("benchmark").onclick = () => enqueue(benchmark);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  useFile(event.dataTransfer.files[0]);
};
new ResizeObserver(() => image && drawFaces(overlay, image, faces)).observe(overlay);

enqueue(async () => {
  await useModel(await download("model.tflite"), "model.tflite");
  await usePhoto(await download("sample.png"), "The sample");
  for (const button of document.querySelectorAll("button")) button.disabled = false;
});
