"""Looks up a Direct3D shader with nothing but grpcio and the .proto files.

    lookup.py vertex|pixel|compute FILE

It needs the modules that protoc makes, and a running daemon: see docs/integrating.md.
"""

import argparse
import os
import sys
from pathlib import Path

import grpc
from shaderd.v1 import lookup_pb2, program_pb2, service_pb2_grpc

STAGES = {
    "vertex": program_pb2.STAGE_VERTEX,
    "pixel": program_pb2.STAGE_FRAGMENT,
    "compute": program_pb2.STAGE_COMPUTE,
}
OPTIONS = [
    # gRPC would send the socket's path, for which the daemon's HTTP/2 library resets the call.
    ("grpc.default_authority", "localhost"),
    # LookupOnce sends its reply whole, and gRPC stops at 4 MiB by default.
    ("grpc.max_receive_message_length", 64 << 20),
]


def socket_path() -> Path:
    if explicit := os.environ.get("SHADERD_SOCKET"):
        return Path(explicit).absolute()
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    directory = (
        runtime / "shaderd" if runtime.is_absolute() else Path(f"/tmp/shaderd-{os.geteuid()}")
    )
    return directory / "socket"


def connect() -> grpc.Channel:
    socket = socket_path()
    if not socket.is_socket():
        sys.exit(f"no daemon is listening at {socket}: `shaderd stats` starts one")
    # Whoever serves it sees the guest's code, and chooses what the GPU runs.
    if socket.stat().st_uid != os.geteuid():
        sys.exit(f"{socket} belongs to another user")
    return grpc.insecure_channel(socket.as_uri().replace("file:", "unix:", 1), options=OPTIONS)


def report(reply: lookup_pb2.Reply) -> None:
    if reply.HasField("failed"):
        sys.exit(f"it cannot be translated: {reply.failed.failure.message}")
    if not reply.HasField("done"):
        sys.exit(f"an emulator would add these answers to the shader's facts:\n{reply.needs}")
    for stage in reply.done.stages:
        for module in stage.modules.modules:
            print(f"{'hit' if stage.hit else 'miss'}; {len(module.spirv)} bytes of SPIR-V")
            for binding in module.recipe.bindings:
                kind = binding.WhichOneof("descriptor_type")
                print(f"  set {binding.at.set}, binding {binding.at.binding}: {kind}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Looks up a Direct3D shader.")
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    try:
        code = arguments.file.read_bytes()
    except OSError as error:
        sys.exit(str(error))

    shader = program_pb2.Shader(
        guest=program_pb2.GUEST_D3D, stage=STAGES[arguments.stage], code=code
    )
    with connect() as channel:
        daemon = service_pb2_grpc.ShaderdStub(channel)
        try:
            report(daemon.LookupOnce(lookup_pb2.LookupRequest(shaders=[shader]), timeout=10))
        except grpc.RpcError as error:
            sys.exit(f"the call has failed: {error.details()}")


if __name__ == "__main__":
    main()
