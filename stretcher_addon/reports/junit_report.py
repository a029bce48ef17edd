"""The report for CI servers: a suite for each file, and a test case for each finding."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..core.findings import SEVERITIES, FileReport, Severity
from .text_report import entry
from .wording import place, visible


def render_junit(files: Sequence[FileReport], fail_on: Severity) -> str:
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    root = Element("testsuites", name="stretcher")
    root.extend([_suite(file, failing) for file in files])
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(file: FileReport, failing: Sequence[Severity]) -> Element:
    path = visible(file.path)
    suite = Element("testsuite", name=path)
    if not file.findings:
        SubElement(suite, "testcase", name="no findings", classname=path, file=path)
    seen: Counter[str] = Counter()
    for finding in file.findings:
        # CI servers follow a test by its name, so it leaves out the frame and value, and is never repeated.
        name = visible(", ".join([finding.rule, *place(finding)]))
        seen[name] += 1
        if seen[name] > 1:
            name += f" ({seen[name]})"
        case = SubElement(suite, "testcase", name=name, classname=path, file=path)
        if finding.severity in failing:
            body = SubElement(case, "failure", type=finding.severity, message=visible(finding.message))
        else:
            body = SubElement(case, "system-out")
        body.text = entry(file.path, finding)
    _count(suite)
    return suite


def _count(element: Element) -> None:
    element.set("tests", str(len(element.findall(".//testcase"))))
    element.set("failures", str(len(element.findall(".//failure"))))
    element.set("errors", "0")
