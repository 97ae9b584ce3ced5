import pytest

TESTS = """
add_test(NAME test_reorder COMMAND ${CMAKE_COMMAND} -E true)
add_test(NAME test_reorder_gpu COMMAND ${CMAKE_COMMAND} -E false)
"""


@pytest.mark.linux
def test_sycl_uses_icx_and_skips_the_gpu_tests_without_one(stand_in):
    options = 'options = { cpu-runtime = "SYCL", gpu-runtime = "SYCL" }'
    stand_in.user.edit('recipe = "onednn"\ntoolchain = "msvc"', f'recipe = "onednn"\ntoolchain = "xpu"\n{options}')
    stand_in.expect(TESTS, {"CXX": "icx"}, DNNL_CPU_RUNTIME="SYCL", DNNL_GPU_RUNTIME="SYCL", DNNL_BUILD_TESTS="ON")
    stand_in.install("onednn").passes()
    assert (stand_in.steps["ctest"], stand_in.steps["ctest-gpu"]) == ("passed", "skipped")


def test_a_component_that_the_toolchain_lacks_is_named(user):
    user.like_repository().edit('recipe = "onednn"', 'recipe = "onednn"\noptions = { gpu-runtime = "OCL" }')
    assert "oneapi" in user.refused("build", "onednn", "--dry-run")
