"""What a build consists of and how it went, as data that travels as JSON.

Text in a plan may hold placeholders such as @{source}, @{build}, @{out} and @{<component>}. An argument that holds
@{wine} is left out where there is no Wine.

In a plan's files, slashes that follow @{native-slashes} on a line are the system's own.
"""

from winchain.plan.environment import Check, Environment, Msvc, Probe, Runtime, Unpacked
from winchain.plan.names import (
    BUILDER_PATH,
    COMPILE_COMMANDS,
    INSTALLED,
    MENTIONED,
    NEEDS_LICENCES,
    NO_BINARY,
    OWN_LINE,
    PADDING,
    PATH_MAP,
    PHASES,
    PLACEHOLDERS,
    RESULT_WAIVERS,
    RUN_LOCK,
    SOURCE_COPY,
    STABLE_ABI,
    SYMBOLS,
    USUAL_BACK_END,
    VENVS,
    VS_YEARS,
    WRAPPED,
    WRAPPERS,
)
from winchain.plan.plans import DebugRequest, Folders, Plan, SourceFacts
from winchain.plan.results import Crash, Frame, Lookup, Result, Status, StepResult
from winchain.plan.steps import Step

__all__ = [
    "BUILDER_PATH",
    "COMPILE_COMMANDS",
    "INSTALLED",
    "MENTIONED",
    "NEEDS_LICENCES",
    "NO_BINARY",
    "OWN_LINE",
    "PADDING",
    "PATH_MAP",
    "PHASES",
    "PLACEHOLDERS",
    "RESULT_WAIVERS",
    "RUN_LOCK",
    "SOURCE_COPY",
    "STABLE_ABI",
    "SYMBOLS",
    "USUAL_BACK_END",
    "VENVS",
    "VS_YEARS",
    "WRAPPED",
    "WRAPPERS",
    "Check",
    "Crash",
    "DebugRequest",
    "Environment",
    "Folders",
    "Frame",
    "Lookup",
    "Msvc",
    "Plan",
    "Probe",
    "Result",
    "Runtime",
    "SourceFacts",
    "Status",
    "Step",
    "StepResult",
    "Unpacked",
]
