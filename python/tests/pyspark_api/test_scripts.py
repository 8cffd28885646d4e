"""Whole scripts that know nothing of sluice. Beside each is what it prints on Spark."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).with_name("scripts")


def printed(*args):
    command = [sys.executable, "-m", "sluice.pyspark", *args]
    env = {**os.environ, "PYTHONPATH": str(SCRIPTS.parents[2]), "TZ": "UTC"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["orders", "words", "events"])
def test_script(name, tmp_path):
    assert printed(SCRIPTS / f"{name}.py", tmp_path) == (SCRIPTS / f"{name}.txt").read_text()


def test_a_source_is_told_only_the_needed_fields(tmp_path):
    assert printed(SCRIPTS / "report.py", tmp_path) == (SCRIPTS / "report.txt").read_text()
    needed = "struct<id:int,shop:string,total:decimal(8,2),customer:struct<name:string,vip:boolean>>"
    assert (tmp_path / "needed").read_text() == needed


def test_a_suite_of_tests():
    assert "3 passed" in printed(
        "-m", "pytest", "--noconftest", "-p", "no:cacheprovider", SCRIPTS / "suite.py"
    )
