"""The wheel and the archive, built and installed as a user would."""

import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from test_client_process import TABLE

ROOT = Path(__file__).resolve().parents[2]
JOIN = (
    "SELECT name, count(*) AS n FROM products() JOIN 'orders.csv' USING (sku) WHERE id = 1001 GROUP BY name"
)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    return wheel


def test_installed_command_needs_no_variable(wheel, tmp_path):
    scripts = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", scripts.parent)
    # The extra [pyspark] asks for an older pandas than the other tests have.
    pins = tmp_path / "constraints.txt"
    pins.write_text(re.sub(r"(?m)^pandas==.*\n", "", (ROOT / "constraints.txt").read_text()))
    run(scripts / "pip", "install", "--no-compile", "-c", pins, f"{wheel}[sources,pyspark]")
    work = shutil.copytree(ROOT / "examples" / "demo", tmp_path / "work")

    joined = run(scripts / "sluice", "sql", "--source", "products.py", JOIN, cwd=work, env={})
    assert joined == "name,n\nHuila,1\n"

    version = wheel.name.split("-")[1]
    assert run(scripts / "sluice", "--version").split()[-1] == version
    assert run(scripts / "python", ROOT / "python/tests/first_script.py", cwd=work, env={}) == TABLE

    report = ROOT / "python/tests/pyspark_api/scripts/report.py"
    printed = run(scripts / "python", "-m", "sluice.pyspark", report, work, cwd=work, env={"PYTHONUTF8": "1"})
    assert printed == report.with_suffix(".txt").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="auditwheel reads Linux binaries")
def test_platform_tag_is_the_one_that_auditwheel_finds(wheel):
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    found = re.search(r'consistent with the following platform tag: "(\w+)"', report)
    assert wheel.name.endswith(f"-py3-none-{found[1]}.whl")


def test_wheel_has_the_notices_of_all_that_its_command_links(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as contents:
        contents.extractall(tmp_path)
    (command,) = tmp_path.glob("*.data/scripts/sluice")
    (path,) = tmp_path.glob("*.dist-info/licenses/THIRD-PARTY-NOTICES.txt")
    notices = path.read_text()
    modules = re.findall(r"^\tdep\t(\S+)\t(\S+)", run("go", "version", "-m", command), re.MULTILINE)
    assert len(modules) > 10
    assert [module for module in modules if " ".join(module) + ": " not in notices] == []
    for words in ("The Go Authors", "Stichting DuckDB Foundation", "The RE2 Authors", "Apache Arrow"):
        assert words in notices
    for folder in (ROOT, *run("go", "env", "GOROOT", "GOMODCACHE").splitlines()):
        assert str(folder) not in notices


def test_archive_holds_a_working_command(wheel, tmp_path):
    archive = run(sys.executable, ROOT / "scripts" / "archive.py", wheel).strip()
    with tarfile.open(archive) as contents:
        contents.extractall(tmp_path, filter="data")
    (folder,) = tmp_path.iterdir()
    assert run(folder / "sluice", "sql", "SELECT 6 * 7 AS n") == "n\n42\n"
    assert "Stichting DuckDB Foundation" in (folder / "THIRD-PARTY-NOTICES.txt").read_text()
    assert (folder / "completions" / "sluice.zsh").read_text().startswith("#compdef sluice")
