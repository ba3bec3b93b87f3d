"""CPU timing with the garbage collector off, as harnesses that build on timeit have it."""

import gc

from benchjson.timers.cpu import CpuTimer


class UncollectedTimer(CpuTimer):
    def _block(self) -> float:
        was_on = gc.isenabled()
        gc.disable()
        try:
            return super()._block()
        finally:
            if was_on:  # between blocks, so that garbage cannot pile up
                gc.enable()
