"""--raw etm: bare CoreSight buffers, all synthetic."""

import pytest

from fixtures.builder.coresight import ETM_BRANCHES, coresight_ls, etm, frames
from harness import alarms, findings, needs_opencsd, nonzero, report, run

TRACE = etm(ETM_BRANCHES * 20)
FRAMED = frames((0x10, TRACE), (0x12, TRACE))
RAW = ("--raw", "etm")
# One frame that is also a valid run of packets.
EITHER = b"\x21" + etm("async") + b"\xf7\xf6\x00"


def packets(output):
    return {stream["trace_id"]: nonzero(stream["packets"])
            for stream in output["trace"]["streams"] if stream["decoded"]}


@pytest.fixture
def expected(write):
    return nonzero(report(write(coresight_ls(TRACE)))["trace"]["packets"])


@pytest.mark.parametrize("buffer, ids", [(TRACE, [None]), (FRAMED, [0x10, 0x12])],
                         ids=["plain", "framed"])
def test_the_framing_is_found(write, expected, buffer, ids):
    output = report(write(buffer), *RAW)
    assert packets(output) == dict.fromkeys(ids, expected)
    assert (output["verdict"], output["trace"]["kind"], alarms(output)) == ("ok", "etmv4", set())
    assert output["trace"]["bytes"] == len(buffer)
    assert run("report", "--json", *RAW, "-", stdin=buffer).json["trace"] == output["trace"]


@pytest.mark.parametrize("buffer", [EITHER, bytes(1 << 18) + FRAMED], ids=["both", "neither"])
def test_an_ambiguous_framing_names_the_option(write, buffer):
    path = write(buffer)
    assert "--framing frames" in run("report", *RAW, path, status=2).stderr
    assert 0x10 in packets(report(path, *RAW, "--framing", "frames"))


def test_the_framing_can_be_given(write):
    assert list(packets(report(write(EITHER), *RAW, "--framing", "none"))) == [None]


@pytest.mark.parametrize("buffer, verdict", [(b"", "empty"), (b"\xf7" * 64, "unknown")])
def test_a_buffer_with_no_trace(write, buffer, verdict):
    assert report(write(buffer), *RAW)["verdict"] == verdict


@pytest.mark.parametrize("packet, kind", [("bytes=07", "etmv4"), ("bytes=b0", "ete"),
                                          ("ite=5", "ete"), ("bytes=81705af7", "etmv4")])
def test_the_tracer_is_found(write, packet, kind):
    output = report(write(etm(f"{ETM_BRANCHES} {packet} " * 5)), *RAW)
    assert (output["trace"]["kind"], output["verdict"]) == (kind, "ok")


@pytest.mark.parametrize("registers", ["TRCIDR1=0x4100fff0", "trcdevarch=47705a13, TRCIDR8=0"])
def test_registers_overrule_the_trace(write, registers):
    output = report(write(TRACE + etm("bytes=07")), *RAW, "--registers", registers)
    assert output["trace"]["kind"] == "ete"
    finding, = findings(output, "etm-bad-packet")
    assert "--registers" in str(finding["advice"])


@needs_opencsd
def test_the_32_bit_protocols_need_their_registers(write):
    path = write(etm("bytes=000000000080 bytes=080000010021 bytes=84*9"))
    trace = report(path, *RAW, "--registers", "ETMIDR=0x411cf312")["trace"]
    assert (trace["kind"], trace["packets"]["ATOM"]) == ("ptm", 9)


@pytest.mark.parametrize("options, words", [
    ((*RAW, "--registers", "TRCIDR7=1"), "'TRCIDR7' is not"),
    ((*RAW, "--registers", "TRCIDR0"), "hex value"),
    ((*RAW, "--registers", "TRCIDR0=0x100000000"), "hex value"),
    ((*RAW, "--registers", "TRCIDR0=1,ETMCR=1"), "one kind"),
    (("--raw", "pt", "--framing", "none"), "only with --raw etm"),
])
def test_wrong_options(write, options, words):
    assert words in run("report", *options, write(TRACE), status=2).stderr


def test_the_other_commands(write, tmp_path, expected):
    path = write(FRAMED)
    assert run("diff", *RAW, path, write(TRACE * 2), "--json").json["verdict"] == "same"
    assert run("dump", *RAW, path, status=0).stdout.count("I_ASYNC") == 40
    maps = write(b"55824b7c2000-55824b7d8000 r-xp 00004000 08:01 1 /usr/bin/ls\n")
    row, = run("targets", *RAW, "--maps", maps, "--by", "dso", "--json", path).json["rows"]
    assert (row["dso"], row["targets"]) == ("/usr/bin/ls", 200)
    files = run("extract", *RAW, path, "--json", "-o", tmp_path / "out", status=0).json["files"]
    assert [packets(report(file["path"], *RAW)) for file in files] == [{None: expected}] * 2


def test_a_stream_is_named_by_its_trace_id(write):
    output = report(*RAW, write(frames((0x10, TRACE), (0x12, etm("atoms=E") * 99))))
    assert findings(output, "etm-no-async")[0]["evidence"][0]["text"].startswith("trace ID 0x12:")
