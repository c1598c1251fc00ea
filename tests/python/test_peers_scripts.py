"""The benchmark scripts run, catch a wrong result, and draw what they measured. No speed is checked."""

import csv
import importlib.util
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from python_support import ct

SUITE = "group,name,elem_bytes,shape,perm\nflat,a,4,30x70,1-0\nflat,b,16,8x8,1-0\ndeep,c,3,5x6x7,2-0-1\n"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    monkeypatch.chdir(tmp_path)
    Path("suite.csv").write_text(SUITE)

    def run_script(name, arguments=""):
        monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
        return importlib.import_module(name).main(), *capsys.readouterr()

    return run_script


ON_THE_CPU = "--suite suite.csv --device cpu --peers cornerturn,numpy"


def test_every_case_and_peer_gets_a_row_and_the_chart_can_be_drawn_again(run):
    status, printed, _ = run("peers", f"{ON_THE_CPU} --svg first.svg")
    rows = [(row["name"], row["peer"], row["right"], row["cache"]) for row in csv.DictReader(printed.splitlines())]
    assert status == 0 and rows == [(name, peer, "1", "warm") for name in "acb" for peer in ("cornerturn", "numpy")]
    Path("rows.csv").write_text(printed)
    run("peers_chart", "rows.csv second.svg")
    assert Path("second.svg").read_text() == Path("first.svg").read_text()
    assert f"cornerturn {ct.__version__}" in ElementTree.parse("first.svg").getroot().itertext()


def test_the_list_script_checks_each_task(run):
    pytest.importorskip("torch")
    status, printed, _ = run("lists", "--device cpu --members 5 --sides 3 20 --repeats 1")
    assert status == 0 and printed.count("True") == 3


def test_a_wrong_result_fails_the_run(run, monkeypatch):
    monkeypatch.setattr(ct, "transpose", lambda a, axes: a.copy())
    status, _, remarks = run("peers", f"{ON_THE_CPU} --only b")
    assert status == 1 and "Wrong results: cornerturn on b\n" in remarks


def test_the_chart_shows_geometric_means_of_the_cases_that_all_ran(run):
    rows = ["a,cornerturn,0.9", "a,jax,0.1", "b,cornerturn,0.4", "b,jax,0.9", "c,cornerturn,0.01"]
    header = "name,peer,share_of_copy,group,first_call_us,right,cache,hardware\n"
    Path("rows.csv").write_text(header + "".join(f"{row},g,2500,1,cold,<chip>\n" for row in rows))
    _, printed, _ = run("peers_chart", "rows.csv chart.svg")
    assert "| g | 0.60 / 0.40 | 0.30 / 0.10 |" in printed
    words = set(ElementTree.parse("chart.svg").getroot().itertext())
    assert {"0.60", "0.30", "Geometric means of 2 cases on <chip>", "first call 2.5 ms"} <= words


def test_the_size_chart_shows_the_mean_and_the_worst_of_each_size(run):
    rows = ["dense,4,100x50,1,2,4", "dense,1,200x100,0.25,2,4", "dense,4,100x5000,0.75,2,nan", "in_place,1,9x9,0,1,nan"]
    Path("cases.csv").write_text("\n".join(["group,elem_bytes,shape,share_of_floor,time_us,pytorch_us", *rows]))
    run("size_chart", "cases.csv sizes.svg --hardware <chip>")
    root = ElementTree.parse("sizes.svg").getroot()
    lines = [line.get("points").split() for line in root.findall("{*}polyline")[:4]]
    shares = [[(324 - float(point.split(",")[1])) / 220 for point in line] for line in lines]
    assert shares == [[0.5, 0.75], [0.25, 0.75], [0.25], [0.125]]
    assert any("3 random cases on <chip>" in words for words in root.itertext())


@pytest.mark.skipif(ct.cuda_device_count() > 0, reason="with a GPU it takes seconds")
def test_the_overhead_script_runs(run):
    _, printed, _ = run("peers_overhead")
    assert printed.count("| NumPy 2x8x8 |") == 2
    assert printed.count("| PyTorch on cpu") == (4 if importlib.util.find_spec("torch") else 0)


@pytest.mark.parametrize("arguments", ["--shape 30x70", "--shape 30x70 --in-place --dtype float64"])
def test_the_cpu_peers_are_compared_and_checked(run, monkeypatch, arguments):
    _, printed, _ = run("cpu_peers", arguments)
    assert float(printed.splitlines()[-1].split("|")[3]) > 0
    monkeypatch.setattr(ct, "transpose", lambda a, out, threads: out)
    with pytest.raises(SystemExit, match="cornerturn gave a wrong result"):
        run("cpu_peers", arguments)
