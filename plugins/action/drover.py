"""The action behind every Drover module: picks the host's executable, caches it there, and runs it in one command."""

from __future__ import annotations

import datetime
import hashlib
import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_loader
from ansible.release import __version__ as ansible_version
from ansible.utils.unsafe_proxy import wrap_var

Result = dict[str, Any]

EXECUTABLES = Path(__file__).resolve().parents[1] / "executables"
MACHINES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
CANNOT_EXECUTE = 126

# The scripts work inside the folder that they have checked, so swapping a folder above it gains nothing.
# The raw modes 41c0 and 81c0 are those of a folder and a plain file that only their owner can use.
ENTER = """
machine=$(uname -m) started_in=$PWD
cache={parent}/drover-$(id -u)
enter() {{ cd -P "$cache" 2>/dev/null && [ -O . ] && [ "$(stat -c %f .)" = 41c0 ]; }}
"""
RUN = """
case $machine in {cases} *) file=none ;; esac
if ! enter; then
    [ -e "$cache" ] && echo "drover: foreign $machine $cache" || echo "drover: missing $machine"
elif [ -O "$file" ] && [ "$(stat -c '%f %s' "$file")" = "81c0 $size" ]; then
    exec 3<.; cd "$started_in" 2>/dev/null; {environment} /proc/self/fd/3/"$file" -
else
    echo "drover: missing $machine"
fi
"""
FILL = """
umask 077; mkdir -p "$cache" && enter || exit
cat >.{module}-$$ && [ "$(stat -c %s .{module}-$$)" = {size} ] && chmod 700 .{module}-$$ &&
    sync .{module}-$$ && mv -f .{module}-$$ {file} || {{ rm -f .{module}-$$; exit 1; }}
for old in {module}-* .{module}-*; do [ "$old" = {file} ] || rm -f "$old"; done
"""
REMOVE = """
if enter; then rm -f rke2_*-* .rke2_*-*; cd /; rmdir "$cache"; fi
"""


def plain(value: Any) -> Any:
    """Turns vaulted text, dates and Ansible's other types into what JSON can hold."""
    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        # ansible-core 2.14 leaves a placeholder where a list item is omitted.
        return [plain(item) for item in value if not (isinstance(item, str) and item.startswith("__omit_place_holder"))]
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    return value.decode() if isinstance(value, bytes) else str(value)


class Executable:
    def __init__(self, module: str, machine: str) -> None:
        if machine not in MACHINES:
            raise AnsibleActionFail(f"RKE2 runs on x86_64 and aarch64, but this host is '{machine}'.")
        self.path = EXECUTABLES / f"{module}_{MACHINES[machine]}"
        if not self.path.is_file():
            raise AnsibleActionFail(
                f"{module} is not built for {machine}: {self.path} is missing. A copy from git has no executables. "
                f"Build them with `make -C {EXECUTABLES.parents[1]} build ARCH={MACHINES[machine]}`."
            )
        self.content = self.path.read_bytes()
        self.cached_name = f"{module}-{hashlib.sha256(self.content).hexdigest()[:32]}"


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        # ansible-core 2.14 ignores this as a class attribute.
        self._supports_async = True
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.module = self._task.action.rsplit(".", 1)[-1]
        arguments = plain(self._task.args)

        is_uninstall = self.module == "rke2_install" and arguments.get("state") == "absent"
        is_real = not self._task.check_mode
        may_fill = not is_uninstall and boolean(
            self._templar.template(self.variables.get("drover_cache_fill", is_real))
        )
        # Only with pipelining does a connection promise to pass stdin on.
        if self._is_pipelining_enabled("new", bool(self._task.async_val)) and boolean(
            self.setting("drover_cache", True)
        ):
            result = self.run_cached(arguments, may_fill)
        else:
            result = self.run_uploaded(arguments, self.ask("uname -m")["stdout"].strip().rsplit("\n", 1)[-1])
        if is_uninstall and is_real and not (self._task.async_val or result.get("failed")):
            self.in_cache(REMOVE)
        return result

    def setting(self, name: str, default: object) -> Any:
        """A variable of the host that the task runs on, which under delegation is the delegate."""
        delegate = self.variables.get("ansible_delegated_vars", {}).get(self._task.delegate_to)
        templar = self._templar.copy_with_new_env(available_variables=delegate) if delegate else self._templar
        return templar.template((delegate or self.variables).get(name, default))

    def ask(self, script: str, stdin: bytes | None = None) -> Result:
        answer: Result = self._low_level_execute_command(script.strip(), in_data=stdin)
        return answer

    def in_cache(self, script: str, stdin: bytes | None = None) -> Result:
        parent = str(self.setting("drover_cache_dir", "~/.ansible"))
        quoted = '"$HOME"' + shlex.quote(parent[1:]) if parent.split("/")[0] == "~" else shlex.quote(parent)
        return self.ask(ENTER.format(parent=quoted) + script, stdin)

    def run_cached(self, arguments: Result, may_fill: bool) -> Result:
        built = [
            machine for machine in sorted(set(MACHINES.values())) if (EXECUTABLES / f"{self.module}_{machine}").exists()
        ]
        executables = {machine: Executable(self.module, machine) for machine in built}
        cases = (f"{machine}) file={it.cached_name} size={len(it.content)} ;;" for machine, it in executables.items())
        run = RUN.format(cases=" ".join(cases), environment=self._compute_environment_string())
        request = dict(arguments)
        self._update_module_args(self.module, request, self.variables)
        stdin = json.dumps(plain(request)).encode()

        answer = self.in_cache(run, stdin)
        miss = next((line.split(" ", 3) for line in answer["stdout_lines"] if line.startswith("drover: ")), None)
        if miss is None:
            return self.parse(answer)
        _, reason, machine, *cache = miss
        if reason == "foreign":
            trouble = f"{cache[0]} is not used, as it belongs to another user or is open to others. Remove it."
            return self.run_uploaded(arguments, machine, trouble)
        if not may_fill or machine not in executables:
            return self.run_uploaded(arguments, machine)

        it = executables[machine]
        filled = self.in_cache(FILL.format(module=self.module, file=it.cached_name, size=len(it.content)), it.content)
        if filled["rc"] != 0:
            trouble = f"The cache could not be filled; drover_cache_dir moves it. {filled['stderr'].strip()}"
            return self.run_uploaded(arguments, machine, trouble)
        return self.parse(self.in_cache(run, stdin))

    def parse(self, answer: Result) -> Result:
        reply = next((line for line in answer["stdout_lines"] if line.startswith("{")), "")
        try:
            result: Result = json.loads(reply)
        except ValueError:
            complaint = (answer["stderr"] or answer["stdout"]).strip()
            why = self.refusal(answer["rc"], complaint, "drover_cache_dir")
            result = {"failed": True, "msg": why or f"{self.module} gave no reply (exit {answer['rc']}): {complaint}"}
        # Since 2.19 no result is taken for a template; before, that had to be said.
        is_old = [int(part) for part in ansible_version.split(".")[:2]] < [2, 19]
        return wrap_var(result) if is_old else result

    def run_uploaded(self, arguments: Result, machine: str, warning: str | None = None) -> Result:
        """Ansible's ordinary path: upload, run, remove."""
        name = Executable(self.module, machine).path.name
        module_loader.add_directory(str(EXECUTABLES))
        is_async = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            result: Result = self._execute_module(
                f"ansible.legacy.{name}", arguments, task_vars=self.variables, wrap_async=is_async
            )
        finally:
            if not is_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        complaint = f"{result.get('module_stdout', '')}{result.get('module_stderr', '')}".strip()
        if why := self.refusal(result.get("rc"), complaint, "ansible_remote_tmp"):
            return {"failed": True, "msg": why}
        if warning:
            result["warnings"] = [*result.get("warnings", []), warning]
        return result

    def refusal(self, code: int | None, complaint: str, setting: str) -> str | None:
        if code != CANNOT_EXECUTE:
            return None
        if "Operation not permitted" in complaint:
            cause = "an execution policy, such as fapolicyd, forbids it"
        elif "Permission denied" in complaint:
            cause = "its folder is on a noexec mount, or SELinux forbids it"
        else:
            return None
        remedy = f"Set {setting} to a folder where programs may run."
        return f"The host will not run {self.module}: {cause}. {remedy} {complaint}"
