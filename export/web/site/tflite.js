// The two things that LiteRT.js does not offer: reading a model's metadata, and sizing a free input.

// Field numbers in TFLite's FlatBuffers schema.
const MODEL = { subgraphs: 2, buffers: 4, metadata: 6 };
const SUBGRAPH = { tensors: 0, inputs: 1, outputs: 2 };
const TENSOR = { shape: 0, shapeSignature: 7 };
const METADATA = { name: 0, buffer: 1 };
const BUFFER = { data: 0 };

class Table {
  /** The table that the offset at `pointer` leads to. The one at 0 leads to the root. */
  constructor(bytes, pointer = 0) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.start = pointer + this.int(pointer);
  }

  int(at) {
    return this.view.getInt32(at, true);
  }

  /** Where a field is stored, or 0 if it is absent. */
  field(number) {
    const [vtable, slot] = [this.start - this.int(this.start), 4 + 2 * number];
    const offset = slot < this.view.getUint16(vtable, true) && this.view.getUint16(vtable + slot, true);
    return offset ? this.start + offset : 0;
  }

  vector(number) {
    const pointer = this.field(number);
    const at = pointer + this.int(pointer);
    return { start: at + 4, length: pointer ? this.int(at) : 0 };
  }

  /** Where each element of a vector of integers or tables is stored. */
  places(number) {
    const { start, length } = this.vector(number);
    return Array.from({ length }, (_, i) => start + 4 * i);
  }

  tables(number) {
    return this.places(number).map((pointer) => new Table(this.bytes, pointer));
  }

  blob(number) {
    const { start, length } = this.vector(number);
    return this.bytes.slice(start, start + length);
  }
}

export const text = (bytes) => new TextDecoder().decode(bytes);

/** Return the bytes of a metadata entry, or undefined. */
export function metadata(bytes, name) {
  const model = new Table(bytes);
  const entry = model.tables(MODEL.metadata).find((entry) => text(entry.blob(METADATA.name)) === name);
  return entry && model.tables(MODEL.buffers)[entry.int(entry.field(METADATA.buffer))].blob(BUFFER.data);
}

/** Return a copy of a model in which the input and the output have these shapes. The runtime works out the rest. */
export function withShapes(bytes, input, output) {
  const copy = bytes.slice();
  const [graph] = new Table(copy).tables(MODEL.subgraphs);
  for (const [ends, shape] of [
    [SUBGRAPH.inputs, input],
    [SUBGRAPH.outputs, output],
  ]) {
    const tensor = graph.tables(SUBGRAPH.tensors)[graph.int(graph.places(ends)[0])];
    for (const field of [TENSOR.shape, TENSOR.shapeSignature]) {
      tensor.places(field).forEach((at, axis) => graph.view.setInt32(at, shape[axis], true));
    }
  }
  return copy;
}
