"""hpe bench"""

from typing import Annotated

import typer


def bench(
    models: Annotated[list[str], typer.Argument(help="default, large, run folders, .keras, or any .tflite or .onnx.")],
    threads: Annotated[int, typer.Option(min=1, max=256)] = 1,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time each model.")] = 1,
    size: Annotated[int, typer.Option(min=1, max=4096, help="Height and width, where a model leaves them free.")] = 320,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Time networks against each other on this machine."""
    import msgspec

    from hpe_tf.deploy import bench as benchmarks
    from hpe_tf.deploy.timing import hardware

    results = benchmarks.bench(models, threads, seconds, size)
    if json:
        print(msgspec.json.encode({"hardware": hardware(), "models": results}).decode())
    else:
        print(f"{hardware()}; {threads} thread{'s' * (threads > 1)}\n\n{benchmarks.as_table(results)}")
