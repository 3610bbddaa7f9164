"""A simulated ONTAP: one workload with known true rates, served over REST, KeyPerf and ZAPI."""
from .refusal import Refusal
from .simulator import PASSWORD, USER, Simulator
from .workload import Instance, volume

__all__ = ["Instance", "PASSWORD", "Refusal", "Simulator", "USER", "volume"]
