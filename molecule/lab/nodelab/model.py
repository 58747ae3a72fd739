"""What a lab consists of, and the record of it that later commands read."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from .host import LABS, LabError

FORMAT = 1
BALANCER = "balancer"


@dataclass(frozen=True)
class Lab:
    name: str
    number: int
    server_count: int
    agent_count: int
    own_usr_local: list[str]
    image: str
    releases: str

    @property
    def folder(self) -> Path:
        return LABS / self.name

    @property
    def subnet(self) -> str:
        return f"{self.ip(0)}/24"

    @property
    def servers(self) -> dict[str, str]:
        return {f"server-{n}": self.ip(10 + n) for n in range(1, self.server_count + 1)}

    @property
    def agents(self) -> dict[str, str]:
        return {f"agent-{n}": self.ip(20 + n) for n in range(1, self.agent_count + 1)}

    @property
    def nodes(self) -> dict[str, str]:
        """Every node's address, by its host name."""
        return {BALANCER: self.ip(5), **self.servers, **self.agents}

    def ip(self, host: int) -> str:
        return f"10.213.{self.number}.{host}"

    def container(self, node: str) -> str:
        if node not in self.nodes:
            raise LabError(f"lab {self.name} has no node {node}; it has {', '.join(self.nodes)}")
        return f"{network_name(self.name)}.{node}"

    def save(self) -> None:
        self.folder.mkdir(parents=True)
        (self.folder / "lab.json").write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=2))


def network_name(name: str) -> str:
    return f"drover-{name}"


def sockets_folder(name: str) -> Path:
    """Holds SSH's control sockets, whose paths must be short."""
    return Path("/run/drover-lab") / name


def load(name: str) -> Lab:
    try:
        record = json.loads((LABS / name / "lab.json").read_text())
    except FileNotFoundError as error:
        raise LabError(f"there is no lab {name}; `lab up {name}` makes it") from error
    if record.pop("format") != FORMAT:
        raise LabError(f"lab {name} has another format; `lab up {name}` makes it anew")
    return Lab(**record)
