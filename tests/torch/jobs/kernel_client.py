"""Starts a Jupyter kernel, and runs the cells that come as lines of JSON on standard input.

For each it prints a line of JSON with the reply's status and the cell's outputs.
"""

import json
import sys

from jupyter_client import KernelManager

MAX_SECONDS = 300
OUTPUTS = ("stream", "error", "display_data", "execute_result")


def run(client, code):
    outputs = []

    def collect(message):
        if message["msg_type"] in OUTPUTS:
            outputs.append({"type": message["msg_type"], **message["content"]})

    reply = client.execute_interactive(
        code, output_hook=collect, stop_on_error=False, timeout=MAX_SECONDS
    )["content"]
    return {"status": reply["status"], "number": reply["execution_count"], "outputs": outputs}


def main():
    # Unix sockets, which no other process can race for as it could for a port.
    manager = KernelManager(transport="ipc", ip="kernel", shutdown_wait_time=MAX_SECONDS)
    manager.start_kernel(stdout=sys.stderr)
    try:
        client = manager.client()
        client.start_channels()
        client.wait_for_ready(MAX_SECONDS)
        for line in sys.stdin:
            print(json.dumps(run(client, json.loads(line))), flush=True)
        client.stop_channels()
    finally:
        manager.shutdown_kernel()


main()
