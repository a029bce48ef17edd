import json
import math
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stretcher.stretcher_addon import reports
from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.core.findings import FileReport, Finding, Plot
from stretcher.stretcher_addon.reports.curves import strokes

SCHEMA = json.loads(Path(reports.__file__).with_name("report.schema.json").read_text())
COLLAPSED = Finding(
    rule="collapsed-width",
    severity="error",
    scene="Scene",
    object="Band",
    frame=21.0,
    value=-0.24,
    message="The width falls below 0.",
    cure="Raise the ratio.",
)
FLIP = replace(COLLAPSED, rule="sudden-flip", severity="warning", object="Rig", bone="Arm", clip="Run", frame=3.5)
LIVE = Finding(rule="not-baked", severity="info", message="It needs the add-on.", cure="Bake it.")
BAND = Plot("Scene", "Band", None, None, (1.0, 21.0, 41.0), (1.0, 3.0, 1.0), (1.0, -0.24, 1.0))
FILES = [FileReport("clean.blend"), FileReport("art/sling.blend", (COLLAPSED, FLIP, LIVE), (BAND,), 3)]


class Page(HTMLParser):
    def __init__(self, files):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(reports.render("html", files))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def drawings(*plots, findings=()):
    page = reports.render("html", [FileReport("a.blend", findings, plots)])
    return [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page)]


def curve(svg, name):
    """The points of each unbroken piece."""
    pieces = svg.find(f"path[@class='curve {name}']").get("d").split("M")[1:]
    numbers = [[float(word) for word in piece.partition("m")[0].split()] for piece in pieces]
    return [list(zip(piece[::2], piece[1::2], strict=True)) for piece in numbers]


def named(name):
    finding = replace(COLLAPSED, scene=name, object=name, bone=name, clip=name, message=name, cure=name)
    return [FileReport(name, (finding,), (replace(BAND, scene=name, object=name, bone=name, clip=name),))]


def test_text_has_an_entry_for_each_finding_and_a_summary():
    assert reports.render("text", FILES).split("\n\n")[1:] == [
        "art/sling.blend: warning: sudden-flip\n"
        '    scene "Scene", object "Rig", bone "Arm", clip "Run", frame 3.5, value -0.24\n'
        "    The width falls below 0.\n"
        "    Cure: Raise the ratio.",
        "info: not-baked: 1 finding in 1 file, such as: It needs the add-on.",
        "Checked 2 files and 3 stretchers: 1 error, 1 warning, 1 info in 1 file.\n",
    ]
    assert reports.render("text", FILES[:1]) == "Checked 1 file and 0 stretchers: no findings.\n"


def test_text_spells_out_what_would_act_on_a_terminal():
    text = reports.render("text", named("\x1b[2J\n\x9b\u202e\udcff紐"))
    assert text.count(r"\x1b[2J\n\x9b\u202e\xff紐") == 7


def test_json_has_the_published_shape():
    report = json.loads(reports.render("json", FILES))
    jsonschema.validate(report, SCHEMA)
    assert report["files"][0] == {"path": "clean.blend", "findings": []}
    assert list(report["files"][1]["findings"][0].items()) == list(vars(COLLAPSED).items())
    del report["files"][1]["findings"][0]["cure"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report, SCHEMA)


def test_json_turns_numbers_that_are_not_finite_into_null():
    files = [FileReport("a", (replace(COLLAPSED, frame=math.nan, value=-math.inf),))]
    [finding] = json.loads(reports.render("json", files))["files"][0]["findings"]
    assert (finding["frame"], finding["value"]) == (None, None)


@pytest.mark.parametrize(("fail_on", "failures"), [("error", 1), ("warning", 2), ("info", 3)])
def test_junit_fails_from_the_chosen_severity_up(fail_on, failures):
    root = ElementTree.fromstring(reports.render("junit", FILES, fail_on).encode())
    clean, faulty = root
    assert (root.get("tests"), root.get("failures")) == ("4", str(failures))
    assert [len(case) for case in clean] == [0]
    assert [case[0].tag for case in faulty] == ["failure"] * failures + ["system-out"] * (3 - failures)
    assert "Raise the ratio." in faulty[0][0].text


def test_junit_never_repeats_a_name():
    root = ElementTree.fromstring(reports.render("junit", [FileReport("a", (COLLAPSED,) * 3)]))
    assert len({case.get("name") for case in root.iter("testcase")}) == 3


AWKWARD = st.sampled_from(["<b>", "</svg>", '"', "'", "&", "]]>", "\0", "\x1b", "\r", "\ud800", "\udcff", "\uffff"])


@settings(max_examples=50)
@given(st.lists(AWKWARD | st.characters(), min_size=1).map("".join))
def test_no_name_breaks_a_format(name):
    text, data, junit, _ = (reports.render(format, named(name)).encode() for format in reports.FORMATS)
    assert len(text.decode().splitlines()) == 6
    assert json.dumps(json.loads(data), ensure_ascii=False).encode()
    assert len(ElementTree.fromstring(junit).findall(".//failure")) == 1
    assert [(tag, list(attrs)) for tag, attrs in Page(named(name)).tags] == [
        (tag, list(attrs)) for tag, attrs in Page(named("plain")).tags
    ]


def test_markup_in_a_name_can_still_be_read():
    name = '<i title="a">&amp;'
    assert name in Page(named(name)).text
    assert json.loads(reports.render("json", named(name)))["files"][0]["path"] == name
    assert ElementTree.fromstring(reports.render("junit", named(name)))[0].get("name") == name


def test_the_page_stands_alone_and_puts_the_gravest_files_first():
    page = Page([FileReport("mild.blend", (LIVE,)), *FILES])
    assert not {"script", "link", "img", "iframe"} & {tag for tag, _ in page.tags}
    assert not re.search(r"url\(|@import", page.text)
    links = {attrs["href"] for _, attrs in page.tags if "href" in attrs}
    assert links
    assert links <= {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    assert re.findall(r"(\w+)\.blend", page.text.partition("Files with findings")[2]) == ["sling", "mild", "clean"]
    assert "Errors1Warnings1Info2Clean files1" in page.text
    assert "not-bakedinfo2" in page.text


def test_a_finding_is_marked_on_its_own_tether_at_its_frame():
    band, other = drawings(replace(BAND, clip="Run"), BAND, findings=(COLLAPSED, FLIP, LIVE))
    [mark] = band.iter("circle")
    [[start, peak, _]] = curve(band, "length")
    assert float(mark.get("cx")) == peak[0]
    assert peak[1] < start[1] < curve(band, "width")[0][1][1]
    assert {"Length", "Width", "Frame"} <= set(band.itertext())
    assert not list(other.iter("circle"))


@settings(max_examples=50)
@given(st.lists(st.none() | st.floats(), max_size=6), st.floats(), st.integers(-(10**6), 10**6))
def test_any_values_are_drawn_inside_the_picture(values, marked, first):
    frames = tuple(float(first + index) for index in range(len(values)))
    plot = replace(BAND, frames=frames, length=tuple(values), width=(1.0,) * len(values))
    [svg] = drawings(plot, findings=(replace(COLLAPSED, frame=marked),))
    _, _, width, height = map(float, svg.get("viewBox").split())
    posed = [value for value in values if value is not None and math.isfinite(value)]
    points = [point for piece in curve(svg, "length") for point in piece] if posed else []
    assert len(points) == len(posed)
    assert all(0 < x < width and 0 < y < height for x, y in points)


def test_frames_with_no_pose_break_the_curve():
    assert strokes([1, 2, 3, 4], [1, None, 2, 3], 50) == [[(1, 1)], [(3, 2), (4, 3)]]
    [svg] = drawings(replace(BAND, length=(None,) * 3, width=(None,) * 3))
    assert "No valid pose" in svg.itertext()


def test_thinning_keeps_peaks_gaps_and_ends():
    values = [1.0] * 10_000
    values[1234], values[1235], values[7777] = 9.0, -4.0, None
    before, after = strokes(range(10_000), values, 50)
    assert {(0, 1), (1234, 9), (1235, -4)} <= set(before)
    assert after[-1] == (9999, 1)
    assert len(before) + len(after) < 110
    assert sum(map(len, strokes(range(10_000), [1.0, None] * 5000, 50))) <= 200


def test_the_page_of_a_large_library_stays_small_and_mostly_closed():
    files = [FileReport(f"{index}.blend", (COLLAPSED,), (BAND,)) for index in range(2000)]
    page = reports.render("html", files)
    assert page.count("<svg") == 2000
    assert page.count(" open>") < 20
    assert len(page) < 6_000_000


@pytest.mark.parametrize("format", reports.FORMATS)
def test_no_files_still_make_a_report(format):
    assert reports.render(format, []).endswith("\n")


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(StretcherError, match="text, json, junit, html"):
        reports.render("pdf", FILES)
