"""The loop that every task shares, on a model small enough to check exactly."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import coseg
from fspcs_training import settings
from fspcs_training.processes import Team
from fspcs_training.trainer import Job, Schedule, fit


class Regression(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.1), nn.Linear(8, 1))

    def forward(self, batch, epoch):
        x = torch.from_numpy(batch)
        return {"error": (self.layers(x)[:, 0].float() - x.sum(dim=1)).square().mean()}


def draw(rng, epoch, index):
    return rng.normal(size=(256, 3)).astype("f4")


def damaged(rng, epoch, index):
    raise coseg.FileError("block.npy: damaged.")


def run(folder, scores=(1, 2, 3, 4), batch=draw, **changes):
    model, scores = Regression(), iter(scores)
    job = Job(
        model,
        batch,
        20,
        lambda path: save_file(model.state_dict(), path),
        {},
        lambda: {"score": next(scores)},
    )
    schedule = Schedule(**{"epochs": 4, "learning_rate": 0.05, "batches_per_step": 2} | changes)
    return fit(job, schedule, folder, Team(torch.device("cpu")))


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_a_stopped_run_ends_on_the_same_bits(tmp_path, precision):
    list(run(tmp_path / "whole", precision=precision, clip=1))
    stopped = run(tmp_path / "stopped", precision=precision, clip=1)
    next(stopped), next(stopped), stopped.close()
    lines = list(run(tmp_path / "stopped", precision=precision, clip=1, workers=1))
    assert "2 of 4 epochs are already done" in lines[0] and len(lines) == 3
    whole, resumed = (load_file(tmp_path / name / "last.safetensors") for name in ("whole", "stopped"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_the_best_epoch_is_kept_across_a_stop_and_every_epoch_is_logged(tmp_path):
    stopped = run(tmp_path, scores=[1, 5])
    next(stopped), next(stopped), stopped.close()
    second = (tmp_path / "last.safetensors").read_bytes()
    (log,) = (tmp_path / "tensorboard").iterdir()
    log.rename(log.with_name("events.out.tfevents.0"))  # within one second, log 10 would sort before log 9
    list(run(tmp_path, scores=[4, 3]))
    assert (
        (tmp_path / "best.safetensors").read_bytes() == second != (tmp_path / "last.safetensors").read_bytes()
    )
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.value for event in board.Scalars("validation/score")] == [1, 5, 4, 3]
    assert [event.value for event in board.Scalars("rate")] == pytest.approx([0.05, 0.05, 0.005, 0.0005])
    assert board.Scalars("loss/error")[-1].value < 0.4 * board.Scalars("loss/error")[0].value


def test_another_run_or_other_files_are_never_overwritten(tmp_path):
    list(run(tmp_path / "run", epochs=1))
    with pytest.raises(coseg.FileError, match=r"schedule\.seed is different"):
        list(run(tmp_path / "run", epochs=1, seed=1))
    with pytest.raises(coseg.FileError, match="not an empty folder"):
        list(run(tmp_path))


def test_a_run_that_diverges_says_so(tmp_path):
    with pytest.raises(coseg.CosegError, match="no longer finite"):
        list(run(tmp_path, learning_rate=1e30))


def test_a_fault_that_a_loading_process_meets_stays_one_line(tmp_path):
    with pytest.raises(coseg.FileError, match=r"^block.npy: damaged.$"):
        list(run(tmp_path, batch=damaged, workers=1))


def test_a_configuration_extends_another_and_takes_overrides(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[schedule]\r\nepochs = 3\r\nlearning_rate = 0.1\r\n")
    (tmp_path / "b.toml").write_text('extends = "a.toml"\nschedule.epochs = 5\n')
    values = settings.overridden(settings.load(tmp_path / "b.toml"), ["schedule.precision=float32"])
    expected = Schedule(epochs=5, learning_rate=0.1, precision="float32")
    assert settings.checked(Schedule, values["schedule"]) == expected
    for override, fault in [
        ("epoch=1", "epoch: there is no such"),
        ("epochs=0", "epochs: "),
        ("a", "NAME=VALUE"),
    ]:
        with pytest.raises(coseg.CosegError, match=fault):
            settings.checked(Schedule, settings.overridden(values["schedule"], [override]))
    (tmp_path / "a.toml").write_text('extends = "b.toml"')
    with pytest.raises(coseg.FileError, match="extends itself"):
        settings.load(tmp_path / "b.toml")
