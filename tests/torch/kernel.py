"""A real Jupyter kernel on the PyTorch under test, for the tests of the IPython extension."""

import json
import subprocess
import textwrap

from harness import JOBS, PYTHON, job_environment


class Cell:
    """What running one has shown."""

    def __init__(self, status, number, outputs):
        self.status = status
        self.number = number
        self.outputs = outputs
        self.kinds = [output["type"] for output in outputs]
        self.printed = "".join(each["text"] for each in outputs if each["type"] == "stream")
        shown = [each["data"] for each in outputs if each["type"] == "display_data"]
        self.html = "".join(data["text/html"] for data in shown)
        self.plain = "\n".join(data["text/plain"] for data in shown)
        # On one line, so that no test depends on where it is wrapped.
        self.answer = " ".join(self.plain.split())


def make_environment(folder, **variables):
    """Its temporary files and IPython's own go into the folder."""
    (folder / "tmp").mkdir(exist_ok=True)
    return {
        "TMPDIR": folder / "tmp",
        "IPYTHONDIR": folder / "ipython",
        "JUPYTER_DATA_DIR": folder / "jupyter",
        **variables,
    }


class Kernel:
    def __init__(self, folder, **variables):
        self._client = subprocess.Popen(
            [PYTHON, JOBS / "kernel_client.py"],
            cwd=folder,
            env=job_environment(**make_environment(folder, **variables)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, code, status="ok"):
        print(json.dumps(textwrap.dedent(code).strip()), file=self._client.stdin, flush=True)
        cell = Cell(**json.loads(self._client.stdout.readline()))
        assert status in (None, cell.status), cell.outputs
        return cell

    def evaluate(self, expression):
        """It is printed, so that IPython keeps no result."""
        return json.loads(self.run(f"import json; print(json.dumps({expression}))").printed)

    def shut_down(self):
        if self._client.returncode is None:
            self._client.communicate()
