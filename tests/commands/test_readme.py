"""The README's commands, run in a copy of the project with this environment."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT

# These build an environment of their own, or are what runs this test; .ci/run covers them.
ELSEWHERE = re.compile(r"make (test|bench|lint)|(uv tool|pip) install")


def test_every_command_in_the_readme_works(tmp_path):
    project, home = tmp_path / "losslake", tmp_path / "home"
    shutil.copytree(ROOT / "data" / "logs", project / "data" / "logs")
    shutil.copytree(ROOT / "data" / "logs" / "sweep", home / "experiments")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, project)
    (project / "etl").mkdir()
    (project / ".venv").mkdir()
    tools = Path(sys.executable).parent
    (project / ".venv" / "bin").symlink_to(tools)
    for stamp in ("has-base", "has-plot", "compiled"):
        (project / ".venv" / stamp).touch()
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "LOGS", "ARGS"))
    }
    environment = inherited | {"HOME": str(home), "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}

    def run(command, typed=""):
        done = subprocess.run(
            command, cwd=project, env=environment, input=typed, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    blocks = re.findall(r"(?s)```(sh|sql|python)\n(.*?)```", (ROOT / "README.md").read_text())
    assert {language for language, _ in blocks} == {"sh", "sql", "python"}
    for language, code in blocks:
        if language == "sql":
            assert "sweep/" in run(["make", "shell"], code)
        elif language == "python":
            run([sys.executable, "-c", code])
        for line in code.splitlines() if language == "sh" else ():
            if not ELSEWHERE.match(line):
                run(["bash", "-c", line])
    assert (project / "report.html").exists()
    assert "steady_tokens_per_s" in run(["make", "shell"], ".mode line\nfrom throughput_stats;")
