"""The emulated storage node, on which the other guest tests rely."""
import pytest

from harness.guest import KERNELS


@pytest.mark.parametrize("kernel", KERNELS)
def test_guest_runs_the_chosen_kernel_and_returns_files(guest, kernel):
    run = guest.run("uname -r; statspool --version >>version", kernel, files={"version": "is "})
    assert run.output.startswith(f"{kernel}.")
    assert run.text("version").startswith("is statspool ")
