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
    assert gist.startswith("Guide: All about the shop.") and len(gist) < 600
    assert "  - Caching (" in outline and "    - Mail (" in outline and "Wombats" not in outline
    assert "Relays throttle" in sections and "Wombats" not in sections
    assert "All about the shop." in auto and "- Mail" in auto and len(auto) < 800
    assert excerpts.cut(page, "whole", "") == page and "No section" in excerpts.cut(
        page, "sections", "zebra"
    )


@pytest.mark.parametrize("page", ["Only wombats.", "# A\n\nOnly wombats.\n\n# B\n\nOther things."])
def test_sections_are_found_on_a_page_of_one_or_two(page):
    cut = excerpts.cut(page, "sections", "wombat")
    assert "Only wombats." in cut and "Other" not in cut and excerpts.cut(page, "auto", "") == page
