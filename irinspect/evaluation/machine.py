"""The description of the machine that accompanies timings."""

import platform
from importlib.metadata import distributions

from irinspect.runtime.executors import get_cpu_count

_PACKAGE_NAMES = ("ultralytics", "openvino", "torch")


def describe_machine() -> str:
    """Return one line with the CPU, its core count, and the versions of Python and the installed inference packages."""
    import openvino

    core = openvino.Core()
    cpu_name = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
    capabilities = ", ".join(core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"))
    versions = {name: package.version for name in _PACKAGE_NAMES for package in distributions(name=name)}
    packages = ", ".join(f"{name} {version}" for name, version in versions.items())
    return f"{cpu_name} ({capabilities}), {get_cpu_count()} cores, Python {platform.python_version()}, {packages}"
