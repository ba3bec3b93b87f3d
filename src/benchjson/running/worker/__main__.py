"""Run by path, to start a worker on the parent's own copy of benchjson, installed or not."""

import importlib.util
import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    root = os.path.join(os.path.dirname(os.path.dirname(here)), "__init__.py")
    spec = importlib.util.spec_from_file_location("benchjson", root)
    assert spec and spec.loader
    sys.modules["benchjson"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["benchjson"])

    from benchjson.running.worker.serve import serve

    serve()
