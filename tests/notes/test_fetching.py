"""Reading a page in tiers."""

import pytest

from second_brain.notes import excerpts


def test_a_long_page_is_read_in_tiers():
    filler = "Plain words fill this section. " * 60
    page = f"# Guide\n\nAll about the shop.\n\n## Caching\n\nWombats expire. {filler}"
    page += f"\n\n### Mail\n\nRelays throttle. {filler}"
    gist, outline, sections, auto = (
        excerpts.cut(page, *asked)
        for asked in [("gist", ""), ("outline", ""), ("auto", "throttled relay"), ("auto", "")]
    )
    assert gist.startswith("Guide: All about the shop.")
    assert len(gist) < 600
    assert "  - Caching (" in outline
    assert "    - Mail (" in outline
    assert "Wombats" not in outline
    assert "Relays throttle" in sections
    assert "Wombats" not in sections
    assert "All about the shop." in auto
    assert "- Mail" in auto
    assert len(auto) < 800
    assert excerpts.cut(page, "whole", "") == page
    assert "No section" in excerpts.cut(page, "sections", "zebra")


@pytest.mark.parametrize("page", ["Only wombats.", "# A\n\nOnly wombats.\n\n# B\n\nOther things."])
def test_sections_are_found_on_a_page_of_one_or_two(page):
    cut = excerpts.cut(page, "sections", "wombat")
    assert "Only wombats." in cut
    assert "Other" not in cut
    assert excerpts.cut(page, "auto", "") == page
