"""The phrases that the formats share, and the escaping that keeps users' names harmless in them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ..core.findings import SEVERITIES, FileReport, Finding, Plot, Severity

_SURROGATES = re.compile(r"[\ud800-\udfff]")
# Controls, line separators, marks that reorder text, surrogates, and the two non-characters that XML forbids.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        # This is how Python holds a byte of a file name that it could not decode.
        return f"\\x{code - 0xDC00:02x}"
    return match[0].encode("unicode_escape").decode()


def visible(text: str) -> str:
    """Spell out each character that would act on a terminal, or break a document."""
    return _UNSAFE.sub(_escape, text)


def encodable(text: str) -> str:
    """Spell out only what UTF-8 cannot hold."""
    return _SURROGATES.sub(_escape, text)


def number(value: float) -> str:
    # Adding zero turns -0 into 0.
    return f"{value + 0.0:.6g}"


def frame_number(frame: float) -> str:
    return f"{round(frame, 3) + 0.0:.12g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def place(item: Finding | Plot) -> list[str]:
    """Which tether is meant, in parts such as 'object "Band"'."""
    names = {"scene": item.scene, "object": item.object, "bone": item.bone, "clip": item.clip}
    return [f'{label} "{name}"' for label, name in names.items() if name is not None]


def particulars(finding: Finding) -> str:
    """The tether, the frame and the value, as far as the finding has them."""
    parts = place(finding)
    if finding.frame is not None:
        parts.append(f"frame {frame_number(finding.frame)}")
    if finding.value is not None:
        parts.append(f"value {number(finding.value)}")
    return ", ".join(parts)


def tally(findings: Iterable[Finding]) -> dict[Severity, str]:
    """A phrase such as "2 errors" for each severity that occurs, the gravest first."""
    counts = Counter(finding.severity for finding in findings)
    return {
        severity: f"{counts[severity]:,} info" if severity == "info" else counted(counts[severity], severity)
        for severity in SEVERITIES
        if counts[severity]
    }


def summary(files: Sequence[FileReport]) -> str:
    checked = (
        f"Checked {counted(len(files), 'file')} and {counted(sum(file.stretchers for file in files), 'stretcher')}"
    )
    phrases = tally(finding for file in files for finding in file.findings)
    if not phrases:
        return f"{checked}: no findings."
    affected = sum(bool(file.findings) for file in files)
    return f"{checked}: {', '.join(phrases.values())} in {counted(affected, 'file')}."
