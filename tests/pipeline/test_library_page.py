import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_its_examples_run_on_the_real_model(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(code, names)
    assert names["best"].q < 0.05 and names["path"].vectors.shape == (12, 576)
    assert len(set(capsys.readouterr().out.splitlines())) >= 4


def test_the_map_of_the_papers_names_files_that_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/papers.md").read_text(encoding="utf-8"))
    assert len(named) > 30
    assert [each for each in named if not (ROOT / each).exists() and not (ROOT / "pipeline" / each).exists()] == []
