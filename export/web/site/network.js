// A .tflite file on LiteRT.js: WebAssembly, one thread.

import { Tensor, loadAndCompile, loadLiteRt } from "./litert/core.js";
import { metadata, text } from "./tflite.js";

const FORMAT_VERSION = 1;
let runtime;

/** Return what a model file says about itself. */
export function describe(bytes) {
  const entry = text(bytes.subarray(4, 8)) === "TFL3" && metadata(bytes, "hpe_tf.json");
  if (!entry) throw new Error("This is not a .tflite file from hpe export or hpe adapt.");
  const info = JSON.parse(text(entry));
  if (info.format_version > FORMAT_VERSION) throw new Error("This model needs a newer version of the page.");
  return info;
}

export async function compile(bytes) {
  await (runtime ??= loadLiteRt(new URL("litert/", import.meta.url).href));
  return loadAndCompile(bytes, { accelerator: "wasm", cpuOptions: { numThreads: 1 } });
}

/** Return a compiled model's flat float output for an RGB image. */
export async function run(model, { width, height, data }) {
  const input = new Tensor(data, [1, height, width, 3]);
  const [output] = await model.run(input).finally(() => input.delete());
  const values = output.toTypedArray();
  output.delete();
  return values;
}
