"""A .tflite file as objects that can be edited. It needs no TensorFlow."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils


def unpack(content: bytes) -> schema.ModelT:
    return flatbuffer_utils.read_model_from_bytearray(bytearray(content))


def pack(model: schema.ModelT) -> bytes:
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def operator_name(model: schema.ModelT, operator: schema.OperatorT) -> str:
    return flatbuffer_utils.opcode_to_name(model, operator.opcodeIndex)


def set_metadata(model: schema.ModelT, name: str, value: bytes | None) -> None:
    """Add or replace an entry, or with None remove it."""
    for old in [entry for entry in model.metadata if entry.name == name.encode()]:
        model.buffers[old.buffer].data = None
        model.metadata.remove(old)
    if value is not None:
        model.metadata.append(schema.MetadataT(name.encode(), len(model.buffers)))
        model.buffers.append(schema.BufferT(np.frombuffer(value, np.uint8)))
