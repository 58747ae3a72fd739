"""Copies files from the controller to a node that may have no Python. Only those that differ travel."""

from __future__ import annotations

import hashlib
import posixpath
import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

# The file gets its final name only when it is whole.
PLACE = """
umask 022; mkdir -p {folder} && mv -f {upload} {partial} && chown "$(id -u):$(id -g)" {partial} &&
    chmod {mode} {partial} && sync {partial} && mv -f {partial} {path}
"""


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(
            {
                "src": {"type": "path", "required": True},
                "dest": {"type": "str", "required": True},
                "names": {"type": "list", "elements": "str"},
                "mode": {"type": "str", "choices": ["0600", "0644"], "default": "0644"},
            }
        )
        source = Path(self._find_needle("files", options["src"]))
        names = options["names"] or sorted(path.name for path in source.iterdir() if path.is_file())
        if missing := [name for name in names if not (source / name).is_file()]:
            raise AnsibleActionFail(f"{source} on the controller has no {', '.join(missing)}.")
        files = {posixpath.join(options["dest"], Path(name).name): source / name for name in names}

        listing = self._low_level_execute_command(f"sha256sum -- {shlex.join(files)} </dev/null")["stdout_lines"]
        present = {line[66:]: line[:64] for line in listing}
        stale = [path for path, local in files.items() if path not in present or present[path] != sha256(local)]
        if not self._task.check_mode:
            for path in stale:
                self.send(files[path], path, options["mode"])
        return {"changed": bool(stale), "files": stale}

    def send(self, local: Path, path: str, mode: str) -> None:
        folder = self._make_tmp_path()
        try:
            upload = posixpath.join(folder, "upload")
            self._transfer_file(str(local), upload)
            words = {"folder": posixpath.dirname(path), "upload": upload, "partial": f"{path}.partial", "path": path}
            script = PLACE.format(mode=mode, **{name: shlex.quote(word) for name, word in words.items()})
            answer = self._low_level_execute_command(script.strip())
        finally:
            self._remove_tmp_path(folder)
        if answer["rc"] != 0:
            raise AnsibleActionFail(f"Cannot write {path}: {(answer['stderr'] or answer['stdout']).strip()}")
