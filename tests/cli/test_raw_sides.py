"""`diff --raw`: each buffer has its own mappings, filter and kernel."""

import pytest

from fixtures.builder import BRANCHES, LS_FILTER, TIMING_ONLY, pt
from fixtures.cases.filters import MAPS
from harness import finding_ids, report, run


def test_each_side_is_what_report_makes_of_it(write):
    buffers = write(pt(BRANCHES), "a.pt"), write(pt(TIMING_ONLY), "b.pt")
    maps = write(MAPS.encode(), "a.maps"), write(MAPS.replace("/ls", "/dir").encode(), "b.maps")
    output = run("diff", "--json", "--raw", "pt", *buffers, "--maps-a", maps[0], "--maps-b",
                 maps[1], "--filter", LS_FILTER, "--kernel", "6.18.0", "--kernel-b", "6.1.0",
                 status=1).json
    for side, buffer, own_maps, kernel in zip("ab", buffers, maps, ("6.18.0", "6.1.0")):
        alone = report("--raw", "pt", buffer, "--maps", own_maps, "--filter", LS_FILTER,
                       "--kernel", kernel)
        assert output[side]["host"]["kernel"] == kernel
        assert output[side]["filters"] == alone["filters"]
        assert finding_ids(output[side]) == finding_ids(alone)
    assert output["a"]["filters"][0]["mappings"] and not output["b"]["filters"][0]["mappings"]


@pytest.mark.parametrize("options, complaint", [
    (["--kernel-a", "6.1"], "--kernel-a can be used only with --raw"),
    (["--raw", "pt", "--filter-b", "nonsense"], "--filter-b:"),
    (["--raw", "pt", "--maps-b", "absent"], "absent")])
def test_wrong_usage(write, options, complaint):
    path = write(pt(BRANCHES))
    assert complaint in run("diff", path, path, *options, status=2).stderr
