from benchjson.torch_compat.measurement import Measurement, TaskSpec

__all__ = ["Measurement", "TaskSpec"]
