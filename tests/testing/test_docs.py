import re
import runpy
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "testing.md"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)


def test_the_pages_code_runs_and_prints_the_report_that_it_shows(tmp_path, capsys):
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks("python")))

    runpy.run_path(str(script))

    assert [capsys.readouterr().out] == blocks("text")
