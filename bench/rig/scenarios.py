"""The race's scenarios, and octo's target in each."""

from dataclasses import dataclass
from typing import Literal

UNRANKED = ("in_flight", "early", "refused")


@dataclass(frozen=True)
class Scenario:
    targets: dict[str, float]  # best peer / octo
    children: int = 0
    rounds: int = 0  # tool rounds of each child, or of the parent if it has no children
    pause: float = 0
    work: Literal["browse", "shell", "search"] = "browse"
    columns: str = "cpu_s pss_mb wall_s sent_kb child_kb in_flight refused"

    @property
    def facts(self) -> int:
        return max(self.children, 1) * self.rounds


_REAL_WORK: dict[str, float] = {"cpu_s": 2, "pss_mb": 5, "wall_s": 2}
SCENARIOS = {
    "hello": Scenario(
        {"cpu_s": 20, "pss_mb": 10, "first_s": 15, "sent_kb": 2.5},
        columns="cpu_s pss_mb wall_s first_s sent_kb",
    ),
    "fanout": Scenario({"cpu_s": 25, "pss_mb": 10, "wall_s": 5, "child_kb": 3}, 16, 5),
    "paced": Scenario(
        {"over_ideal_s": 5}, 16, 5, 0.25, columns="cpu_s pss_mb wall_s over_ideal_s in_flight early"
    ),
    "fleet": Scenario({"cpu_s": 30, "pss_mb": 10, "wall_s": 10}, 128, 3),
    "long": Scenario({"cpu_s": 15, "pss_mb": 8}, 0, 200, columns="cpu_s pss_mb wall_s sent_kb"),
    "shell": Scenario(_REAL_WORK, 16, 5, work="shell"),
    "search": Scenario(_REAL_WORK, 16, 3, work="search"),
}
