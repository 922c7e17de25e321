"""Keeps out constructs that the strict parser of Nextflow 26.04 rejects. Only `nextflow lint` can prove compliance."""

import re

import pytest

REJECTED = {
    "import": r"^\s*import\s",
    "class": r"^\s*class\s",
    "loop or switch": r"\b(for|while|switch)\s*\(",
    "increment": r"\w(\+\+|--)[\s;)]",
    "spread": r"[\[(,]\s*\*\w",
    "implicit it": r"\bit\b",
    "typed variable": r"^\s*(def\s+)?(String|int|List|Map|boolean)\s+\w+\s*=",
    "upper-case Channel": r"\bChannel\.",
    "shell section or addParams": r"^\s*shell:|\baddParams\b",
}


def code_in(path):
    """Without comments and strings."""
    return re.sub(r'"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|//.*|#!.*', "", path.read_text())


@pytest.mark.parametrize("construct", REJECTED)
def test_a_rejected_construct_is_absent(pipeline, construct):
    paths = [*pipeline.rglob("*.nf"), *pipeline.rglob("*.config")]
    assert paths
    assert [path.name for path in paths if re.search(REJECTED[construct], code_in(path), re.M)] == []


def test_scripts_hold_only_declarations_and_configurations_no_code(pipeline):
    for path in pipeline.rglob("*.nf"):
        for line in re.findall(r"^\S.*", code_in(path), re.M):
            assert re.match(r"include \{|def \w+\(|process \w+ \{|workflow (\w+ )?\{|\}$", line), (path, line)
    for path in pipeline.rglob("*.config"):
        assert not re.search(r"^(def|if|try)\b", code_in(path), re.M), path
