"""A pytest plug-in (`-p support.validation`): any message from Vulkan's validation layer fails the running test.

The layer logs to a pipe, since every instance and subprocess opens the log again and would truncate a file.
"""

import contextlib
import fcntl
import os
import tempfile
from pathlib import Path

import pytest

SETTINGS = {
    "debug_action": "VK_DBG_LAYER_ACTION_LOG_MSG",
    "report_flags": "error,warn",
    "enables": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT,"
    "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
    # The pipe is read only between tests, and a full one would block the layer.
    "duplicate_message_limit": 10,
}
PIPE_BYTES = 1 << 20
_pipe = pytest.StashKey[int]()


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    log, settings = Path(folder.name, "log"), Path(folder.name, "vk_layer_settings.txt")
    os.mkfifo(log)
    config.stash[_pipe] = os.open(log, os.O_RDWR | os.O_NONBLOCK)
    if hasattr(fcntl, "F_SETPIPE_SZ"):
        fcntl.fcntl(config.stash[_pipe], fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    values = {**SETTINGS, "log_filename": log}
    settings.write_text("".join(f"khronos_validation.{name} = {value}\n" for name, value in values.items()))
    os.environ.update(VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation", VK_LAYER_SETTINGS_PATH=str(settings))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    with contextlib.suppress(BlockingIOError):
        messages = os.read(item.config.stash[_pipe], PIPE_BYTES).decode(errors="replace")
        report.longrepr = f"The Vulkan validation layer reported:\n{messages}\n{report.longreprtext}"
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)
    return report
