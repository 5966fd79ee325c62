"""The billed figures are only as right as the model of the cache."""

import unittest

from rig.model import Json
from rig.model.cache import LIFETIME_S, LOOKBACK, PromptCache

MARK = {"cache_control": {"type": "ephemeral"}}


def request(*said: str, system: str = "s" * 4000, tool: str = "grep") -> Json:
    blocks: list[Json] = [{"type": "text", "text": text} for text in said]
    blocks[-1] |= MARK
    return {
        "model": "m",
        "tools": [{"name": tool}],
        "system": [{"type": "text", "text": system} | MARK],
        "messages": [{"role": "user", "content": blocks}],
    }


class Cache(unittest.TestCase):
    def setUp(self) -> None:
        self.cache = PromptCache()
        self.first = self.cache.charge(request("a"), 0, 1)

    def test_a_sibling_reads_the_system_prompt_once_the_response_has_begun(self) -> None:
        early = self.cache.charge(request("b"), 0.5, 1.5)
        late = self.cache.charge(request("c"), 1, 2)
        self.assertEqual((early.read, early.written), (0, early.total))
        self.assertGreater(early.repeated, 1000)
        self.assertGreater(late.read, 1000)
        self.assertEqual(late.read + late.written, late.total)

    def test_other_tools_lose_everything(self) -> None:
        bill = self.cache.charge(request("a", tool="glob"), 2, 3)
        self.assertEqual((bill.read, bill.repeated), (0, 0))

    def test_a_mark_looks_back_only_so_far(self) -> None:
        near = self.cache.charge(request("a", *"b" * (LOOKBACK - 1)), 2, 3)
        far = self.cache.charge(request("a", *"c" * LOOKBACK), 2, 3)
        self.assertEqual(near.read, self.first.total)
        self.assertLess(far.read, self.first.total)

    def test_a_short_prompt_is_not_cached(self) -> None:
        bills = [self.cache.charge(request("a", system="s"), at, at + 1) for at in (2, 4)]
        self.assertEqual([(bill.read, bill.written) for bill in bills], [(0, 0), (0, 0)])

    def test_an_entry_lasts_from_its_last_read(self) -> None:
        times = (LIFETIME_S, 2 * LIFETIME_S, 3 * LIFETIME_S + 1)
        reads = [self.cache.charge(request("a"), at, at + 1).read for at in times]
        self.assertEqual(reads, [self.first.total, self.first.total, 0])
