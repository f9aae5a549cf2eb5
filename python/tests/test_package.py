import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import spv_opt

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("spv-opt")
PROFILE = b'{"profiles": {"LOW": {"api-version": "1.0.0", "capabilities": []}}}'


def module(path):
    return spv_opt.assemble((ROOT / f"{path}.spvasm").read_text())


def command(flags, data):
    return subprocess.run([COMMAND, *flags.split(), "-o", "-"], input=data, capture_output=True, check=True).stdout


BRIGHTEN, BLUR = module("examples/brighten"), module("examples/blur")


def test_outputs_are_those_of_the_command():
    assert spv_opt.legalize(BRIGHTEN, target="spv1.5") == command("--legalize --target spv1.5", BRIGHTEN)
    assert spv_opt.optimize(BLUR, size=True, strip_debug=True) == command("-Os --strip-debug", BLUR)
    assert spv_opt.optimize(BLUR, specialize={"SOFTEN": True}) == command("--specialize SOFTEN=true -O", BLUR)
    assert spv_opt.run(BLUR, flags=["--passes", "strip-debug"]) == command("--strip-debug", BLUR) != BLUR
    assert spv_opt.disassemble(BLUR) == command("-S", BLUR).decode()


def test_the_command_has_its_exit_status():
    assert subprocess.run([COMMAND, "--validate"], input=BRIGHTEN, capture_output=True, check=False).returncode == 1
    assert subprocess.run([COMMAND, "--nonsense"], capture_output=True, check=False).returncode == 2


def test_an_error_carries_its_diagnostics_also_to_another_process():
    assert spv_opt.validate(BLUR, target="vulkan1.1") == []
    with pytest.raises(spv_opt.Error, match="Int8") as caught:
        spv_opt.validate(BRIGHTEN)
    first = pickle.loads(pickle.dumps(caught.value)).diagnostics[0]
    assert first.severity == "error" and "Op" in first.instruction
    with pytest.raises(spv_opt.Error, match="unreadable"):
        spv_opt.optimize(BLUR[:30])


def test_no_option_is_ignored():
    with pytest.raises(TypeError, match="traget"):
        spv_opt.legalize(BLUR, traget="spv1.5")
    with pytest.raises(ValueError, match="spv9"):
        spv_opt.legalize(BLUR, target="spv9")
    with pytest.raises(ValueError, match="no passes"):
        spv_opt.validate(BLUR, strip_debug=True)


def test_warnings_are_those_of_python():
    unknown_opcode = BLUR + (0x1FFF0).to_bytes(4, "little")
    with pytest.warns(spv_opt.ShaderWarning) as caught:
        assert spv_opt.optimize(unknown_opcode) == unknown_opcode
    assert caught[0].filename == __file__
    assert "unknown-instruction" in [each.message.diagnostic.code for each in caught]
    with pytest.raises(spv_opt.Error):
        spv_opt.optimize(unknown_opcode, deny_warnings=True)


def test_explaining_and_profiles():
    assert "Int8" in [need["name"] for need in spv_opt.explain(BRIGHTEN)["needs"]]
    with pytest.raises(spv_opt.Error, match="LOW"):
        spv_opt.validate(spv_opt.legalize(BRIGHTEN), profile=PROFILE, profile_name="LOW")
    with pytest.raises(spv_opt.Error, match="line 1"):
        spv_opt.validate(BLUR, profile=b"{")


def test_specializing():
    shader = spv_opt.prepare(BLUR)
    assert len(shader.specialize({})) < len(shader.specialize({0: True, 1: 0.25}))
    with pytest.raises(spv_opt.Error, match="does not fit"):
        shader.specialize({0: 2.5})


def test_linking():
    caller = {"caller": module("tests/fixtures/caller")}
    assert "Import" not in spv_opt.disassemble(spv_opt.link(caller | {"library": module("tests/fixtures/library")}))
    assert "Import" in spv_opt.disassemble(spv_opt.link(caller, allow_partial_linkage=True))
    with pytest.raises(spv_opt.Error) as caught:
        spv_opt.link(caller)
    assert (caught.value.diagnostics[0].code, caught.value.diagnostics[0].file) == ("unresolved-import", "caller")


def test_pipelines():
    stages = {stage: module(f"tests/fixtures/shade.{stage}") for stage in ("frag", "vert")}
    outputs = spv_opt.optimize_pipeline(stages)
    assert "OpFMul" not in spv_opt.disassemble(outputs["vert"])
    assert spv_opt.validate_pipeline(outputs) == []
    with pytest.raises(spv_opt.Error, match="unmatched-input"):
        spv_opt.validate_pipeline(outputs | {"frag": stages["frag"]})


def test_packs():
    data = spv_opt.pack({"a/blur.spv": BLUR, "brighten.spv": BRIGHTEN})
    assert spv_opt.list_pack(data) == {"a/blur.spv": len(BLUR), "brighten.spv": len(BRIGHTEN)}
    assert spv_opt.unpack(data, only=["a/blur.spv"]) == {"a/blur.spv": spv_opt.unpack(data)["a/blur.spv"]}
    with pytest.raises(spv_opt.Error):
        spv_opt.unpack(data[:-1])


def test_other_threads_run_during_a_job():
    started, finished = threading.Event(), threading.Event()

    def work():
        started.set()
        spv_opt.optimize(BLUR, flags=["--verify-rounds=200"])
        finished.set()

    # Python then takes the GIL from no thread, so only the job can give it up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        started.wait()
        assert not finished.is_set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
