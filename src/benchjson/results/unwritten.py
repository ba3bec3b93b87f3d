"""Summaries that were worked out and not read, in forms that are quick to make and to use.

`making.as_written` turns them into nvbench's, which most of them never need.
"""

from typing import Any

from benchjson.results.model import Scalar, Summary
from benchjson.stats.evidence import Replicate


class Number(Summary, gc=False):
    value: Scalar = 0


class Replicates(Summary, gc=False):
    """All of one timing's, under the tag of the first."""

    replicates: tuple[Replicate, ...] = ()


class InlineSamples(Summary, gc=False):
    """Samples that are in memory. They become a sidecar when the result is written."""

    samples: Any = ()  # floats, their JSON, or a sidecar's bytes
