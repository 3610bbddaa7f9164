"""The manual and the man pages name every command, flag and setting that the program has."""
import re

import pytest

from harness import SOURCE
from harness.interface import COMMON_FLAGS, commands_and_flags, sections_and_keys

MAN = SOURCE / "docs/man"


@pytest.fixture(scope="module")
def commands():
    return commands_and_flags()


@pytest.fixture
def sections(agent):
    return sections_and_keys(agent)


@pytest.fixture(scope="module")
def pages():
    return [path.read_text() for path in (SOURCE / "docs").glob("*.md")]


def man_parts(name):
    """{heading: its text, with that of the parts that it refers to}"""
    parts = dict(re.findall(r"^\.S[hs] (.*)\n((?:(?!\.S[hs] ).*\n)*)", (MAN / name).read_text(),
                            re.MULTILINE))
    return {heading: text + "".join(parts[other] for other in
                                    re.findall(r"^\.Sx ([A-Z ]*[A-Z])", text, re.MULTILINE))
            for heading, text in parts.items()}


def man_items(text, pattern):
    return {name for line in re.findall(r"^\.It .*", text, re.MULTILINE)
            for name in re.findall(pattern, line)}


def man_flags(text):
    return man_items(text, r" -([\w-]+)")


def man_keys(text):
    lists = man_items(text, r"^\.It Ic ((?:\w+ , )*\w+)")
    return {key for keys in lists for key in keys.split(" , ")}


def test_the_man_page_has_exactly_the_commands_and_their_flags(commands):
    parts = man_parts("statspool.8")
    described = {re.sub(r" (Op|Oo|Ar) .*", "", heading): man_flags(text) | COMMON_FLAGS
                 for heading, text in parts.items() if not heading.isupper()}
    assert man_flags(parts["DESCRIPTION"]) == COMMON_FLAGS
    assert described == commands


def test_the_man_page_has_exactly_the_sections_and_their_keys(sections):
    assert {heading: man_keys(text) for heading, text in man_parts("statspool.conf.5").items()
            if heading.startswith("[")} == sections


def missing_from(pages, subject, pattern, names):
    """The names that no page has beside the subject; the subject itself if no page has it."""
    text = "".join(page for page in pages if re.search(pattern, page))
    if not text:
        return [subject]
    return [f"{subject} {name}" for name in sorted(names)
            if not re.search(rf"{re.escape(name)}(?![\w-])" if name[0] == "-" else f"`{name}`",
                             text)]


def test_the_manual_has_every_command_and_flag(commands, pages):
    assert [gap for command, flags in commands.items() for gap in
            missing_from(pages, command, rf"(statspool |`){command}\b",
                         {f"--{flag}" for flag in flags - COMMON_FLAGS})] == []


def test_the_manual_has_every_section_and_key(sections, pages):
    assert [gap for section, keys in sections.items()
            for gap in missing_from(pages, section, re.escape(section), keys)] == []
