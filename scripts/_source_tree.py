"""Shared by the launchers in this directory."""

import importlib
import os
import sys


def launch(command):
    root = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    sys.path[0] = os.path.join(root, "src")
    sys.exit(importlib.import_module(f"benchjson.cli.{command}").main())
