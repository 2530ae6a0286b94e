"""Which of tests/cases each Vulkan driver may refuse, as docs/targets/vulkan.md lists it. Any other refusal fails."""

import re

LAVAPIPE = {
    "float_denorm_preserve": "shaderDenormPreserveFloat32",
    "rays_invocations": "lacks subgroup operations in this stage",
}


def case_files(case):
    """A draw's pipeline file names its shaders."""
    return [case / "pipeline.yaml", *case.glob("shader.dxil")]


def allowed_refusal(driver, case):
    """`driver` is the device's line in `refract devices`."""
    source = (case / "shader.hlsl").read_text()
    demand = re.search(r"\[WaveSize\((\d+)\)", source)
    least, most = re.search(r"waves of (\d+)(?: to (\d+))?", driver).groups()
    if demand and not int(least) <= int(demand[1]) <= int(most or least):
        return f"wave size {demand[1]} is needed"
    if case.name == "atomics_64" and re.search("Intel|as intel", driver):
        return "Int64Atomics), which the device lacks"
    if re.search(r"\b(double|float64_t)\d*\b", source) and re.search("Intel|as intel", driver):
        return "(shaderFloat64), which the device lacks"
    if case.name == "rays_recursion" and "as older" in driver:
        return "levels of nested branches"
    return LAVAPIPE.get(case.name) if "llvmpipe" in driver else None


def is_expected_refusal(driver, case, done):
    refusal = allowed_refusal(driver, case)
    return done.returncode == 3 and refusal is not None and refusal in done.stderr
