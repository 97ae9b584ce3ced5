"""Numerical checks of an installed PaddlePaddle, against NumPy."""

import os

import numpy
import paddle
import pytest

CUDA = os.environ.get("EXPECT_DEVICE") == "cuda"


@pytest.fixture(params=["cpu", "gpu"] if CUDA else ["cpu"], autouse=True)
def device(request: pytest.FixtureRequest) -> None:
    if request.param == "gpu" and not paddle.device.cuda.device_count():
        pytest.skip("there is no cuda GPU here")
    paddle.set_device(request.param)


def test_the_build_has_what_was_asked_for() -> None:
    assert paddle.is_compiled_with_cuda() == CUDA


def test_a_matrix_product() -> None:
    matrix = numpy.random.default_rng(0).standard_normal((200, 200), numpy.float32)
    tensor = paddle.to_tensor(matrix)
    numpy.testing.assert_allclose(paddle.matmul(tensor, tensor).numpy(), matrix @ matrix, atol=0.05)


def test_a_convolution_and_its_gradient() -> None:
    weight = paddle.to_tensor(numpy.ones((8, 3, 3, 3), "f"), stop_gradient=False)
    output = paddle.nn.functional.conv2d(paddle.ones([2, 3, 32, 32]), weight)
    output.sum().backward()
    numpy.testing.assert_allclose(output.numpy(), 27, rtol=1e-3)
    numpy.testing.assert_allclose(weight.grad.numpy(), 2 * 30 * 30, rtol=1e-3)
