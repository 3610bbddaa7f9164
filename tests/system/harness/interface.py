"""Asks the program for its commands and settings, through --help and through its errors."""
import re

from .agent import statspool

COMMON_FLAGS = {"config", "help"}


def accepted(agent, config):
    """What the refusal of an unknown section, collector or key offers in its place."""
    agent.config_path.write_text(config)
    refusal = agent.command("check", status=2).stderr
    return re.search(r"accepted(?: here)?: (.*)", refusal)[1].split(", ")


def commands_and_flags():
    """{command: its flags}"""
    names = re.findall(r"^  (\w+(?: \w+)?) +[A-Z]", statspool("--help").stdout, re.MULTILINE)
    found = {name: set(re.findall(r"^  (?:-., )?--([\w-]+)",
                                  statspool(*name.split(), "--help").stdout, re.MULTILINE))
             for name in names}
    assert "aside" in found["spool ls"] and found["run"] == COMMON_FLAGS
    return found


def sections_and_keys(agent):
    """{section as the manual writes it: its keys}"""
    found = {}
    for section in accepted(agent, "[unknown]\n"):
        names = ["any"]
        if section == "[collector NAME]":
            names = accepted(agent, "[collector unknown]\n")
        elif section == "[check NAME]":
            names = ["redundancy"]  # it has only the keys that all have
        elif section == "[tags]":
            names = []
        found[section] = {key for name in names for key in
                          accepted(agent, f"{section.replace('NAME', name)}\nunknown = 1\n")}
    assert "initdisk" in found["[collector NAME]"] and "token_file" in found["[endpoint NAME]"]
    return found
