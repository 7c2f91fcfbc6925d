"""Feature sections, as the keys that they give to a report's `host`."""

import pytest

from fixtures.builder import sampled_ls
from fixtures.builder.encoding import Encoding
from harness import RECORDED, finding_ids, report

MEMORY_RANGES, BOOT_ID = 35, 36

# A section is written as strings, u32s, and tuples for Encoding.pack.
SECTIONS = [
    ("TOTAL_MEM", [("Q", 2)], {"memory": 2048}),
    ("NUMA_TOPOLOGY", [1, 3, ("2Q", 4, 1), "0-1"],
     {"numa_nodes": [{"node": 3, "memory": 4096, "free": 1024, "cpus": "0-1"}]}),
    ("GROUP_DESC", [1, "g", 0, 2], {"groups": [{"name": "g", "leader": 0, "members": 2}]}),
    ("CACHE", [1, 1, 2, 64, 512, 8, "Unified", "256K", "0"],
     {"caches": [{"level": 2, "line_size": 64, "sets": 512, "ways": 8, "type": "Unified",
                  "size": "256K", "cpus": "0"}]}),
    ("MEM_TOPOLOGY", [("8Q", 1, 4096, 1, 0, 65, 65, 7, 1)],
     {"memory_topology": {"version": 1, "block_size": 4096, "nodes": [{"node": 0, "blocks": 4}]}}),
    ("CLOCK_DATA", [1, 4, ("2Q", 5, 6)],
     {"clock": {"version": 1, "id": 4, "wall_time": "5", "time": "6"}}),
    ("PMU_CAPS", [1, 1, "branches", "32", "cpu_core"],
     {"pmu_capabilities": [{"capabilities": [{"name": "branches", "value": "32"}],
                            "pmu": "cpu_core"}]}),
    ("CPU_DOMAIN_INFO", [17, 1, 0, 1, 0, "MC", "3", "0-1"],
     {"scheduler_domains": {"version": 17, "most_domains": 1, "cpus": [
         {"cpu": 0, "domains": [{"id": 0, "name": "MC", "mask": "3", "cpus": "0-1"}]}]}}),
    ("CPU_DOMAIN_INFO", [15, 1, 0, 1, 0, "3", "0-1"],
     {"scheduler_domains": {"version": 15, "most_domains": 1, "cpus": [
         {"cpu": 0, "domains": [{"id": 0, "mask": "3", "cpus": "0-1"}]}]}}),
    ("E_MACHINE", [62, 5], {"elf_machine": 62, "elf_flags": "0x5"}),
    ("CLN_SIZE", [128], {"cache_line_size": 128}),
    (MEMORY_RANGES, [1, ("2QiBB", 16, 32, -1, 1, 2)],
     {"memory_ranges": [{"base": "0x10", "size": 32, "node": -1, "local_region": 1,
                         "remote_region": 2}]}),
    (BOOT_ID, ["b00t"], {"boot_id": "b00t"}),
]
each_section = pytest.mark.parametrize("feature, parts, expected", SECTIONS,
                                       ids=[str(section[0]) for section in SECTIONS])


def encoded(parts, big_endian=False):
    encoding = Encoding(big_endian)
    encoders = {str: encoding.string, int: encoding.u32, tuple: lambda part: encoding.pack(*part)}
    return b"".join(encoders[type(part)](part) for part in parts)


@each_section
@pytest.mark.parametrize("layout, big_endian", [("file", True), ("pipe", False)])
def test_a_section(feature, parts, expected, layout, big_endian, write):
    recording = sampled_ls(layout=layout, big_endian=big_endian)
    output = report(write(recording.feature(feature, encoded(parts, big_endian))), status=0)
    assert expected.items() <= output["host"].items()


@each_section
def test_a_section_one_byte_short_spoils_no_other(feature, parts, expected, write):
    output = report(write(sampled_ls().feature(feature, encoded(parts)[:-1])))
    assert "feature-damaged" in finding_ids(output) and output["host"]["hostname"] == "buildhost"


@pytest.mark.parametrize("tail, expected", [
    ([], {}),
    ([0], {}),
    ([7, 1], {"cpus": [{"core": 7, "socket": 1}]}),
    ([7, 1, 0], {"cpus": [{"core": 7, "socket": 1}]}),
    ([7, 1, 1, "0", 2], {"cpus": [{"core": 7, "socket": 1, "die": 2}], "dies": ["0"]}),
])
def test_each_age_of_the_topology_with_and_without_padding(tail, expected, write):
    recording = sampled_ls(cpus=1).feature("CPU_TOPOLOGY", encoded([1, "0", 1, "0", *tail]))
    assert report(write(recording), status=0)["host"]["cpu_topology"] == {
        "sockets": ["0"], "cores": ["0"], **expected}


@pytest.mark.parametrize("path", sorted(RECORDED.iterdir()), ids=lambda path: path.name)
def test_nothing_that_perf_wrote_is_called_damaged(path):
    assert "feature-damaged" not in finding_ids(report(path))
