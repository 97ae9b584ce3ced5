"""Numerical checks of an installed PyTorch, against NumPy."""

import os

import numpy
import pytest
import torch

DEVICE = os.environ.get("EXPECT_DEVICE", "cpu")


@pytest.fixture(params=dict.fromkeys(["cpu", DEVICE]))
def device(request: pytest.FixtureRequest) -> str:
    if request.param != "cpu" and not getattr(torch, request.param).is_available():
        pytest.skip(f"there is no {request.param} GPU here")
    torch.set_num_threads(4)
    return str(request.param)


def test_the_build_has_what_was_asked_for() -> None:
    built = {"cuda": torch.version.cuda, "xpu": getattr(torch.version, "xpu", None)}
    assert {name for name, version in built.items() if version} == {DEVICE} - {"cpu"}
    blas = os.environ.get("EXPECT_BLAS")
    if blas:
        assert f"BLAS_INFO={blas.lower()}" in torch.__config__.show()


@pytest.mark.parametrize("side", [2, 300])
def test_sparse_to_dense(device: str, side: int) -> None:
    """Check a sparse tensor.

    With two OpenMP runtimes in the process, every thread adds every value (pytorch/pytorch#145215).
    """
    rows = torch.arange(side)
    sparse = torch.sparse_coo_tensor(torch.stack([rows, rows.flip(0)]), torch.ones(side), (side, side), device=device)
    numpy.testing.assert_array_equal(sparse.to_dense().cpu().numpy(), numpy.eye(side)[::-1])


def test_a_parallel_sum_counts_each_element_once(device: str) -> None:
    assert torch.ones(5_000_000, dtype=torch.int64, device=device).sum().item() == 5_000_000


def test_blas_and_lapack(device: str) -> None:
    matrix = numpy.random.default_rng(0).standard_normal((200, 200), numpy.float32) + 30 * numpy.eye(200, dtype="f")
    tensor = torch.from_numpy(matrix).to(device)
    numpy.testing.assert_allclose((tensor @ tensor).cpu().numpy(), matrix @ matrix, atol=0.05)
    numpy.testing.assert_allclose(torch.linalg.inv(tensor).cpu().numpy(), numpy.linalg.inv(matrix), atol=1e-4)


def test_a_convolution_and_its_gradient(device: str) -> None:
    weight = torch.ones(8, 3, 3, 3, device=device, requires_grad=True)
    output = torch.nn.functional.conv2d(torch.ones(2, 3, 32, 32, device=device), weight)
    output.sum().backward()
    numpy.testing.assert_allclose(output.detach().cpu().numpy(), 27, rtol=1e-3)
    numpy.testing.assert_allclose(weight.grad.cpu().numpy(), 2 * 30 * 30, rtol=1e-3)
