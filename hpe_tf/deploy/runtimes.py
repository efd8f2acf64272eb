"""Any .tflite or .onnx file, loaded in a chosen runtime and ready to be timed."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hpe_tf.deploy.formats import RUNTIME_SUFFIXES
from hpe_tf.deploy.graphs import FREE_SIZE, MULTIPLYING, Graph, profile_onnx, read_graph
from hpe_tf.deploy.machine import memory_bytes
from hpe_tf.errors import HpeError
from hpe_tf.runtime.model_file import ONNX_CPU, ONNX_FATAL_ONLY, blamed_on
from hpe_tf.stderr import silenced_stderr


@dataclass(frozen=True)
class Runtime:
    name: str
    """One of RUNTIME_SUFFIXES."""
    accelerator: str | None = None
    """For LiteRT, an external delegate's library. For ONNX Runtime, an execution provider."""
    options: dict[str, str] = field(default_factory=dict)
    """For the accelerator."""

    def __post_init__(self) -> None:
        if self.name not in RUNTIME_SUFFIXES:
            raise HpeError(f"unknown runtime {self.name!r}; use one of {', '.join(RUNTIME_SUFFIXES)}")

    def __str__(self) -> str:
        return NETWORKS[self.name].title + (f" + {Path(self.accelerator).name}" if self.accelerator else "")

    def check_provider(self) -> None:
        """ONNX Runtime itself would only warn of an execution provider that it lacks."""
        if self.name == "onnxruntime" and self.accelerator:
            installed = import_module(self.name).get_available_providers()
            if self.accelerator not in installed:
                raise HpeError(f"this ONNX Runtime has no {self.accelerator}, only {', '.join(installed)}")

    @property
    def version(self) -> str:
        return import_module(NETWORKS[self.name].module.partition(".")[0]).__version__


@dataclass(frozen=True)
class Case:
    path: Path
    graph: Graph
    runtime: Runtime
    threads: int = 1
    batch: int = 1
    free_size: int = FREE_SIZE

    @property
    def calls(self) -> int:
        """A file with a fixed batch size is called once for each item."""
        return 1 if any(source.batched for source in self.graph.inputs) else self.batch


@dataclass(frozen=True)
class Loading:
    ms: float
    """From opening the file to the first answer."""
    peak_bytes: int | None
    """How far that raised the process's resident memory."""
    off_delegate: dict[str, int] | None


class Network(ABC):
    """A loaded file that holds random input."""

    title: str
    module: str

    def __init__(self, case: Case) -> None:
        self.case, self.library = case, import_module(self.module)
        self.samples = [source.sample(case.batch) for source in case.graph.inputs]
        self.feeds = {source.name: values for source, values in zip(case.graph.inputs, self.samples, strict=True)}

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def run(self) -> object:
        """Run once on the input that it holds."""

    @abstractmethod
    def predict(self, image: np.ndarray) -> np.ndarray:
        """Return the first output for the only input, which is as large as that held."""

    def run_batch(self) -> None:
        for _ in range(self.case.calls):
            self.run()

    def off_delegate(self) -> dict[str, int] | None:
        """Count the operators left to the runtime's own kernels. None if nothing was asked to take them."""
        return None

    def _checked(self, off: list[str], taken: bool) -> dict[str, int]:
        """Raise if the accelerator would only lend its name to the CPU's time."""
        if not taken or 0 < self.case.graph.multiplying <= sum(bool(MULTIPLYING.search(name)) for name in off):
            what = "none of its convolutions or matrix products" if taken else "none of its operators"
            raise HpeError(f"{self.case.runtime.accelerator} takes {what}, so only the CPU would be timed")
        return dict(Counter(off))


class LiteRt(Network):
    title, module = "LiteRT", "ai_edge_litert.interpreter"

    def load(self) -> None:
        runtime = self.case.runtime
        self.delegates = []
        if library := runtime.accelerator:  # the system's loader does not look in the current folder
            found = str(Path(library).resolve()) if Path(library).is_file() else library
            self.delegates.append(self.library.load_delegate(found, runtime.options))
        self.interpreter = self._interpreter(self.library.OpResolverType.AUTO)
        self.input, self.output = (
            [tensor["index"] for tensor in tensors]
            for tensors in (self.interpreter.get_input_details(), self.interpreter.get_output_details())
        )
        for index, values in zip(self.input, self.samples, strict=True):
            self.interpreter.set_tensor(index, values)

    def _interpreter(self, resolver: Any) -> Any:
        case = self.case
        interpreter = self.library.Interpreter(str(case.path), None, self.delegates, case.threads, resolver)
        for details, source in zip(interpreter.get_input_details(), case.graph.inputs, strict=True):
            interpreter.resize_tensor_input(details["index"], source.batch_shape(case.batch))
        interpreter.allocate_tensors()
        return interpreter

    def run(self) -> None:
        self.interpreter.invoke()

    def predict(self, image: np.ndarray) -> np.ndarray:
        self.interpreter.set_tensor(self.input[0], image)
        self.interpreter.invoke()
        return self.interpreter.get_tensor(self.output[0])

    def off_delegate(self) -> dict[str, int]:
        # XNNPACK takes what an external delegate leaves, and the two look alike, so count without it.
        alone = self.library.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        running = _running_operators(self._interpreter(alone) if self.delegates else self.interpreter)
        off = [name for name in running if name != "DELEGATE"]
        return self._checked(off, "DELEGATE" in running) if self.delegates else dict(Counter(off))


class OnnxRuntime(Network):
    title, module = "ONNX Runtime", "onnxruntime"

    def load(self) -> None:
        self.providers = [(self.case.runtime.accelerator or ONNX_CPU, self.case.runtime.options)]
        self.session = self.library.InferenceSession(
            self.case.path, self._options(), self.providers, enable_fallback=False
        )

    def _options(self) -> Any:
        options = self.library.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self.case.threads, ONNX_FATAL_ONLY
        # Idle threads that spin would take cores from the next model's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return options

    def run(self) -> object:
        return self.session.run(None, self.feeds)

    def predict(self, image: np.ndarray) -> np.ndarray:
        return self.session.run(None, dict.fromkeys(self.feeds, image))[0]

    def off_delegate(self) -> dict[str, int] | None:
        provider = self.case.runtime.accelerator
        if provider is None:
            return None
        _, nodes = profile_onnx(self.case.path, self._options(), self.providers, self.case.free_size)
        off = [node.operator for node in nodes if node.provider != provider]
        return self._checked(off, len(off) < len(nodes))


class OpenCv(Network):
    title, module = "OpenCV", "cv2"

    def load(self) -> None:
        self.net = cv2.dnn.readNetFromONNX(str(self.case.path))
        self.outputs = self.net.getUnconnectedOutLayersNames()

    def run(self) -> object:
        use_opencv_threads(self.case.threads)
        for name, values in self.feeds.items():
            self.net.setInput(values, name)
        return self.net.forward(self.outputs)

    def predict(self, image: np.ndarray) -> np.ndarray:
        self.net.setInput(image)
        return self.net.forward().copy()


NETWORKS: dict[str, type[Network]] = {"litert": LiteRt, "onnxruntime": OnnxRuntime, "opencv": OpenCv}


def use_opencv_threads(count: int) -> None:
    """OpenCV has one pool for the whole process."""
    if cv2.getNumThreads() != count:
        cv2.setNumThreads(count)


def default_runtime(path: Path) -> Runtime:
    return Runtime(next(name for name, suffix in RUNTIME_SUFFIXES.items() if suffix == path.suffix.lower()))


def open_network(path: Path) -> Network:
    """Load a file in its usual runtime, with one thread."""
    return open_case(Case(path, read_graph((path, FREE_SIZE)), default_runtime(path)))


def open_case(case: Case) -> Network:
    """Load a file and run it once."""
    with silenced_stderr(), blamed_on(case.path, f"{case.runtime} cannot run it"):
        network = NETWORKS[case.runtime.name](case)
        network.load()
        network.run()
    return network


def measure_loading(case: Case) -> Loading:
    """Call this in a fresh process."""
    import_module(NETWORKS[case.runtime.name].module)
    import_module("numpy.random")
    before, start = memory_bytes("VmRSS"), time.perf_counter()
    network = open_case(case)
    ms, peak = 1000 * (time.perf_counter() - start), memory_bytes("VmHWM")
    with silenced_stderr(), blamed_on(case.path, f"{case.runtime} cannot run it"):
        return Loading(ms, peak and before and peak - before, network.off_delegate())


def _running_operators(interpreter: Any) -> list[str]:
    """Name the nodes that an allocated LiteRT interpreter runs.

    LiteRT lists the file's operators, then a DELEGATE node for each run of them that it has replaced. So the operators
    still in use are those met on the way back from the outputs, where a tensor's last producer counts.
    """
    producers = {output: node for node in interpreter._get_ops_details() for output in node["outputs"]}
    pending = [result["index"] for result in interpreter.get_output_details()]
    used = {}
    while pending:
        node = producers.get(pending.pop())
        if node and node["index"] not in used:
            used[node["index"]] = node["op_name"]
            pending.extend(node["inputs"])
    return list(used.values())
