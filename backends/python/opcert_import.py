"""The half of `opcert import` that reads ONNX: opcert_import.py MODEL [NAME=SIZE]...

It prints a line for each node or fused group, with tabs between the fields:
    case  LABEL  CASE-LINE
    skip  LABEL  REASON
and then `end`, or else one line `error  MESSAGE`.
"""

import sys


def emit(*fields: str) -> None:
    line = "\t".join(" ".join(field.split()) for field in fields)
    sys.stdout.buffer.write(line.encode(errors="backslashreplace") + b"\n")


def main() -> int:
    try:
        from opcert.importer.layers import find_layers
        from opcert.importer.model import Model, ModelError
    except ModuleNotFoundError as error:
        print(f"{sys.executable} lacks the module '{error.name}'", file=sys.stderr)
        return 3
    try:
        for layer in find_layers(Model(sys.argv[1], sys.argv[2:])):
            emit("case" if layer.line else "skip", layer.label, layer.line or layer.reason)
    except ModelError as error:
        emit("error", str(error))
        return 2
    emit("end")
    return 0


if __name__ == "__main__":
    sys.exit(main())
