"""report --follow, the expectations that imply it, and diff --follow."""

import json
from dataclasses import replace

import pytest

from fixtures.builder import TIMING_ONLY, Mapping, sampled_ls
from fixtures.builder.elf import Symbol
from fixtures.cases.flow import (
    APP, BOTH_FILTERS, ELSEWHERE, IDLE, PROGRAM, REBUILT, WORK_ALONE, WORK_ELSEWHERE, calls_into,
    loops, traced_app,
)
from harness import finding_ids, needs, run, without
from test_schema import validate

follows = needs("zydis")
TEMPLATE = "_Z3addIiEvT_"  # void add<int>(int)


@pytest.fixture
def make_root(tmp_path):
    def make(name="root", **files):
        for path, program in {"opt/app": PROGRAM, **files}.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_bytes(bytes(program))
        return tmp_path / name
    return make


@pytest.fixture
def report(write, make_root):
    root = make_root()
    return lambda recording, *options, **how: run(
        "report", write(recording), "--sysroot", root, *options, **how)


@follows
def test_a_report_holds_what_flow_gives(write, make_root):
    arguments = ("--json", write(calls_into("/lib/gone.so")), "--sysroot", make_root())
    alone, output = run("flow", *arguments).json, run("report", "--follow", *arguments).json
    assert {"schema": 1, "path": alone["path"], **output["flow"]} == alone
    assert [each["id"] for each in output["findings"]].count("binary-missing") == 1
    validate("report", output)


@follows
def test_only_a_followed_report_has_passed_the_rules_of_following(report):
    rules = {"code-mismatch", "vdso-missing", "filter-never-hit"}
    assert not rules & set(report(traced_app(), "--json").json["rules"])
    assert rules <= set(report(traced_app(), "--json", "--follow").json["rules"])


@without("zydis")
def test_a_build_without_zydis_says_so(report, write):
    assert "Zydis" in run("flow", write(traced_app()), status=2).stderr
    assert "Zydis" in report(traced_app(), "--follow", status=2).stderr
    assert "Zydis" in report(traced_app(), "--expect", "symbol:work>0", status=1).stdout


SOUND, STOPPED = traced_app(), calls_into("/lib/gone.so")


@follows
@pytest.mark.parametrize("recording, test, holds, undecided", [
    (SOUND, "symbol:work==4", True, None),
    (SOUND, " Symbol: work > 4 ", False, None),
    (SOUND, "symbol:idle==0", True, None),
    (SOUND, "symbol:wrok==0", False, "misspelt"),
    (SOUND, "dso:/opt/app==16", True, None),
    (SOUND, "dso:app==16", True, None),
    (SOUND, "dso:pp==0", False, "no mapping"),
    (SOUND, "followed==100%", True, None),
    (STOPPED, "followed==100", False, None),
    (STOPPED, "followed>=50.5%", True, None),
    (STOPPED, "symbol:work>0", True, None),
    (STOPPED, "symbol:work<2", False, None),
    (STOPPED, "symbol:work==7", False, "/lib/gone.so"),
    (STOPPED, "symbol:idle==0", False, "/lib/gone.so"),
    (STOPPED, "symbol:idle>0", False, "/lib/gone.so"),
    (STOPPED, "dso:gone.so==0", False, "/lib/gone.so"),
    (traced_app(TIMING_ONLY), "symbol:idle==0", False, "empty"),
    (traced_app(TIMING_ONLY), "followed==100%", False, "no branches"),
    (sampled_ls(), "symbol:work==0", False, "no trace"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_expectations(report, recording, test, holds, undecided):
    result = report(recording, "--json", "--fail-on=never", "--expect", test, status=int(not holds))
    outcome, = result.json["expectations"]
    assert undecided in outcome["undecided"] if undecided else "undecided" not in outcome
    validate("report", result.json)


@follows
def test_no_count_in_wrong_code_is_believed(write, make_root):
    result = run("report", write(SOUND), "--sysroot", make_root(**{"opt/app": REBUILT}),
                 "--expect", "symbol:main>=0", status=1)
    assert "cannot be decided: the trace contradicts the code of /opt/app" in result.stdout


@follows
@pytest.mark.parametrize("name, status", [
    (TEMPLATE, 0), ("alias", 0), ("rare.isra.0", 1), ("rare", 1), ("stub", 1),
    ("stub@plt", 0),
    pytest.param("void add<int>(int)", 0, marks=needs("demangle")),
    pytest.param("void add<int>", 0, marks=needs("demangle")),
])
def test_names_of_a_function(write, make_root, name, status):
    symbols = [Symbol(TEMPLATE, 0x1010, 2), Symbol("alias", 0x1010, 2),
               Symbol("rare.isra.0", 0x1020, 2), Symbol("stub@plt", 0x1010, 2)]
    root = make_root(**{"opt/app": replace(PROGRAM, symbols=symbols)})
    result = run("report", write(SOUND), "--sysroot", root, "--expect", f"symbol:{name}>3",
                 status=status)
    assert ("no binary that was found has" in result.stdout) == (name == "stub")


@pytest.mark.parametrize("test", ["followed>0.9", "followed>101%", "followed>most", "symbol:>0",
                                  "sym:main>0", "symbol:main", "symbol:main>5%"])
def test_wrong_expectations(report, test):
    assert not report(SOUND, "--expect", test, status=2).output


@pytest.fixture
def diff(write, make_root):
    root = make_root()
    return lambda a, b, *options, **how: run(
        "diff", "--follow", write(a), write(b), "--sysroot", root, *options, **how)


def pairs(output):
    return {(each["symbol"], each["a"], each["b"]) for each in output["functions"]}


@follows
def test_a_function_that_only_one_run_entered(diff, write):
    other = traced_app(loops(then=IDLE))
    run("diff", write(SOUND), write(other), status=0)
    output = diff(SOUND, other, "--json", status=1).json
    assert pairs(output) == {("idle", 0, 1)}
    assert output["headline"] == "DIFFERENT. Only B enters 'idle'."
    validate("diff", output)
    page = diff(SOUND, other, "--format", "html").stdout
    assert page.index("different number") < page.index("about as often") < page.index(">work<")


@follows
def test_entries_have_the_tolerance(diff):
    a, b = traced_app(loops(100)), traced_app(loops(115))
    assert pairs(diff(a, b, "--json", status=1).json) == {("work", 101, 116)}
    diff(a, b, "--tolerance", "20", status=0)


@follows
def test_each_side_has_its_own_root(write, make_root):
    moved = write(traced_app(maps=[APP._replace(path="/srv/app")]))
    arguments = ("diff", "--follow", write(SOUND), moved, "--sysroot", make_root())
    assert "--sysroot-b" in run(*arguments, status=2).stderr
    run(*arguments, "--sysroot-b", make_root("container", **{"srv/app": PROGRAM}), status=0)


@follows
def test_what_was_not_followed_is_not_zero(diff, make_root):
    whole = make_root("whole", **{"lib/gone.so": PROGRAM})
    output = diff(STOPPED, STOPPED, "--json", "--sysroot-a", whole, status=2).json
    [function] = output["uncertain_functions"]
    assert (function["symbol"], function["a"], function["b"]) == ("work", 1, None)
    assert "binary-missing" in finding_ids(output)
    assert "B may have run more than was seen: following stopped in /lib" in output["headline"]


@follows
def test_a_missing_binary_explains_although_the_other_run_lacks_one_too(diff, make_root):
    shift = 0x10000
    recording = traced_app(
        loops(then=WORK_ELSEWHERE) + loops(then=WORK_ELSEWHERE + shift) + loops(),
        [APP, Mapping("/lib/one.so", ELSEWHERE - 0x1000, 0x2000, 0),
         Mapping("/lib/two.so", ELSEWHERE - 0x1000 + shift, 0x2000, 0)])
    fuller = make_root("fuller", **{"lib/one.so": PROGRAM})
    output = diff(recording, recording, "--json", "--sysroot-b", fuller, status=2).json
    [finding] = [each for each in output["findings"] if each["run"] == "a"]
    assert finding["id"] == "binary-missing"
    assert "/lib/one.so" in finding["message"]


@follows
def test_a_stripped_binary_is_no_difference(diff, report, make_root):
    stripped = make_root("stripped", **{"opt/app": replace(PROGRAM, symbols=())})
    diff(SOUND, SOUND, "--sysroot-a", stripped, status=0)
    diff(report(SOUND, "--follow", "--json", "--sysroot", stripped).output, SOUND, status=0)


@follows
def test_a_saved_baseline_gives_the_same_answer(diff, report):
    other = traced_app(loops(then=IDLE))
    saved = report(STOPPED, "--follow", "--json").output
    live, loaded = diff(STOPPED, other, "--json").json, diff(saved, other, "--json").json
    for key in ("headline", "functions", "same_functions"):
        assert live[key] == loaded[key]
    assert live["a"]["flow"] == loaded["a"]["flow"]
    diff(other, saved, "--tolerance=1000", "--expect", "symbol:work>0", "--format=html", status=2)


@follows
def test_baselines_that_cannot_be_compared(diff, report):
    plain = report(SOUND, "--json").output
    assert "report --follow --json" in diff(plain, SOUND, status=2).stderr
    redacted = report(SOUND, "--json", "--follow", "--redact").output
    assert "--redact" in diff(redacted, SOUND, status=2).stderr
    cut = report(SOUND, "--json", "--follow").json
    cut["flow"]["rows"].pop()
    assert "'flow' is missing or altered" in diff(json.dumps(cut).encode(), SOUND, status=2).stderr


@follows
@pytest.mark.parametrize("form", ["text", "json", "html", "junit"])
def test_redaction(diff, report, form):
    filtered = traced_app(WORK_ALONE, filter=BOTH_FILTERS)
    saved = report(STOPPED, "--follow", "--json").output
    options = ("--redact", "--format", form)
    tests = ("--expect", "symbol:idle==0", "--expect", "dso:gone.so>0")
    for result in (report(STOPPED, *options, *tests), report(filtered, "--follow", *options),
                   diff(saved, filtered, *options), diff(filtered, STOPPED, *options, *tests)):
        assert "instructions" in result.stdout
        for secret in ("/opt/app", "gone.so", "7f0000001010", "'idle", ":idle", '"idle', " idle ",
                       '"work"', " work ", ">work<"):
            assert secret not in result.stdout
