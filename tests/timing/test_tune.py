import itertools
import json
from dataclasses import dataclass

import numpy as np
import pytest

import npusim
from npusim import Spec
from npusim import ascendc as ac
from npusim.cli.main import main
from npusim.studies.tune import Candidate, Ranking

FOUR_CORES = npusim.load_soc("910b").replace(vector_cores=4)


@dataclass(frozen=True)
class Data:
    tile: int = 256
    factor: float = 2.0


def doubling(x, y, workspace, data):
    pipe, queue = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1)
    pipe.InitBuffer(queue, 1, max(32, data.tile * 4))
    done = 0
    while done < x.GetSize():
        ac.DataCopy(a := queue.AllocTensor(np.float32), x[done], data.tile)
        ac.PipeBarrier(ac.PIPE_ALL)
        if data.factor < 0 and a.GetValue(0) > 0:
            return
        ac.Muls(a, a, 4 / data.factor, max(data.tile, 1))
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(y[done], a, data.tile)
        ac.PipeBarrier(ac.PIPE_ALL)
        queue.FreeTensor(a)
        done += data.tile


DOUBLE = npusim.Operator(
    "double",
    inputs="x",
    outputs="y",
    dtypes=np.float32,
    tiling=lambda ctx: npusim.Tiling(1, Data()),
    kernel=doubling,
    golden=lambda x: 2 * x,
)
X = np.arange(4096, dtype=np.float32)


def test_larger_tiles_rank_first_and_faulty_ones_are_dropped():
    options = npusim.Options(budget=500)
    ranking = npusim.tune(DOUBLE, X, vary={"tile": [256, 4096, 1024, 100_000, 3000, 0]}, options=options)
    assert [(c.overrides["tile"], c.rank) for c in ranking.candidates] == [(4096, 1), (1024, 2), (256, 3)]
    assert ranking.candidates[0].time_us == DOUBLE.run(X, timing=True, overrides={"tile": 4096}).time_us
    assert [c.reason.split(":")[0] for c in ranking.dropped] == ["ub-overflow", "out-of-bounds", "budget"]
    assert all(c.rank is None and c.time_us is None for c in ranking.dropped)


def test_a_wrong_result_or_a_crash_drops_a_tiling():
    ranking = npusim.tune(DOUBLE, X, vary={"factor": [1.0, 2.0, 0.0]})
    assert [c.overrides for c in ranking.candidates] == [{"factor": 2.0}]
    assert [c.reason.split()[0] for c in ranking.dropped] == ["mismatch:", "ZeroDivisionError"]


def test_a_dry_run_that_stops_at_a_branch_is_not_the_fastest():
    ranking = npusim.tune(DOUBLE, Spec(4096, np.float32), vary={"factor": [-1.0, 2.0]})
    assert ranking.dry and [c.overrides for c in ranking.candidates] == [{"factor": 2.0}]
    assert ranking.dropped[0].reason.startswith("unchecked")


def test_two_that_are_close_never_get_different_ranks():
    tiles = {"ubFactor": [64, 256, 272, 512, 640, 768, 1024, 2048, 4096]}
    x = Spec(20_000, np.float32)
    ranking = npusim.tune("atan_grad", x, x, vary=tiles, soc=FOUR_CORES)
    assert 1 < ranking.candidates[-1].rank < len(ranking.candidates)
    for fast, slow in itertools.combinations(ranking.candidates, 2):
        assert fast.time_us <= slow.time_us
        assert fast.rank == slow.rank or slow.time_us > 1.15 * fast.time_us


def test_telling_tan_of_less_ub_gives_it_scratch():
    tan, x = npusim.load_operator("tan"), Spec(80_000, np.float32)
    before = tan.tile(x, soc=FOUR_CORES)
    ranking = npusim.tune(tan, x, soc=FOUR_CORES)
    best, own = ranking.candidates[0], next(c for c in ranking.candidates if not c.told)
    assert list(best.told) == ["ub_size"] and best.time_us < own.time_us / 10
    assert {c.tiling["block_dim"] for c in ranking.candidates} == {1, 2, 4}
    assert len({repr(c.tiling) for c in ranking.candidates}) == len(ranking.candidates)
    assert tan.tile(x, soc=FOUR_CORES) == before


def test_a_tiling_that_ignores_the_chip_is_one_candidate():
    assert [c.label for c in npusim.tune(DOUBLE, X).candidates] == ["its own"]


def test_a_chain_is_tuned_as_a_whole():
    ranking = npusim.tune("std_mean", Spec((8, 500), np.float32), soc=FOUR_CORES)
    assert ranking.ok and all(len(c.tiling) > 1 for c in ranking.candidates)


@pytest.mark.parametrize("vary", [{"tile": 4}, {"tile": []}, {"tiles": [4]}, {"tile": range(10**12)}])
def test_bad_values_are_refused(vary):
    with pytest.raises(npusim.InputError):
        npusim.tune(DOUBLE, X, vary=vary)


def test_the_command(capsys):
    command = ["tune", "tan", "--shape", "20000", "--dtype", "float32", "--edge-cores-only", "--set"]
    assert main([*command, "ubFactor=32,512,99999", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [c["tiling"]["data"]["ubFactor"] for c in result["candidates"]] == [512, 32]
    assert [c["findings"][-1]["kind"] for c in result["dropped"]] == ["ub-overflow"]

    assert main([*command, "ubFactor=512,1024"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert text.count("=1 ") == 2 and "closer than the model can tell apart" in text and "An estimate" in text

    assert main([*command, "ubFactor=99999"]) == 1
    assert "No tiling is left" in capsys.readouterr().out
    for bad in ("ubFactor", "ubFactor=", "ubFactor=a", "nothing=1"):
        assert main([*command, bad]) == 2
        assert bad.partition("=")[0] in capsys.readouterr().err


def test_a_wide_rank_is_explained_and_like_reasons_come_once(capsys, monkeypatch):
    kept = tuple(Candidate({"n": time}, rank=1, time_us=time) for time in (10, 11, 12, 13))
    dropped = tuple(Candidate({"n": n}, reason="no room") for n in (1, 2))
    ranking = Ranking("tan", "chip", kept, dropped, 0.15, False, "")
    monkeypatch.setattr("npusim.cli.tune.tune", lambda *inputs, **keywords: ranking)
    assert main(["tune", "tan", "--dry"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "The first 2 are within 15%" in text and "The next 2 share the rank" in text
    assert "n=1; n=2: no room" in text
