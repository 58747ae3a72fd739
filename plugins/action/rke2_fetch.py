"""Reads a secret file from a node that may have no Python, into a variable or a private file on the controller."""

from __future__ import annotations

import base64
import os
import re
import shlex
import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

# Sets the content apart from whatever a login script prints.
MARK = "drover: content"


def pointed_at(kubeconfig: bytes, server: str) -> bytes:
    return re.sub(rb"(?m)^(\s*server:) .*$", lambda line: line[1] + b" " + server.encode(), kubeconfig)


def write_private(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, staged = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)
    Path(staged).replace(path)


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(
            {"src": {"type": "str", "required": True}, "dest": {"type": "path"}, "server": {"type": "str"}}
        )
        if not options["dest"] and not self._task.no_log:
            raise AnsibleActionFail("Without dest, the content is part of the result: set no_log on the task.")

        answer = self._low_level_execute_command(f"echo {MARK}; base64 <{shlex.quote(options['src'])}")
        content = base64.b64decode(answer["stdout"].partition(MARK)[2]) if answer["rc"] == 0 else b""
        if not content:
            raise AnsibleActionFail(
                f"Cannot read {options['src']}: {answer['stderr'].strip() or 'it is missing or empty'}"
            )
        if not options["dest"]:
            return {"changed": False, "content": base64.b64encode(content).decode()}

        dest = Path(options["dest"])
        content = pointed_at(content, options["server"]) if options["server"] else content
        changed = not dest.is_file() or dest.read_bytes() != content
        if changed and not self._task.check_mode:
            write_private(dest, content)
        return {"changed": changed, "dest": str(dest)}
