"""The facts that are collected about a machine, for comparing it with the lock."""

from collections.abc import Sequence
from dataclasses import dataclass

from winchain.agent.runner.msvc import Instance


@dataclass(frozen=True)
class MachineFacts:
    platform: str
    root: str
    tools: Sequence[str]
    free_disk: int
    memory: int
    path_length: int
    proxies: Sequence[str]
    powershell: str = ""
    runners: Sequence[str] = ()
    vc_runtime: bool = False
    # The rest is gathered only for doctor and provision.
    studios: Sequence[Instance] = ()
    sdks: Sequence[str] = ()
    oneapi: Sequence[str] = ()
    other_cuda: Sequence[str] = ()
    driver: str = ""
    docker: str = ""
    git: str = ""
    git_long_paths: bool = False
    long_paths: bool = False
    developer_mode: bool = False
    execution_policy: str = ""
    elevated: bool = False
    restart_pending: bool = False
