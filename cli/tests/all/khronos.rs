//! The command under the names of the Khronos tools.
#![cfg(unix)]

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::{Run, SHADER, Sandbox};

fn tool(sandbox: &Sandbox, line: &str, input: &[u8]) -> Run {
    let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
    let mut command = Command::new(env!("CARGO_BIN_EXE_spv-opt"));
    command.arg0(format!("/somewhere/{name}"));
    sandbox.start(command, arguments, input)
}

#[test]
fn the_four_make_a_build_script() {
    let sandbox = Sandbox::with(&[("a.spvasm", SHADER.as_bytes())]);
    for line in [
        "spirv-as a.spvasm",
        "spirv-opt --legalize -O --target-env=vulkan1.1 out.spv -o b.spv",
        "spirv-val --target-env vulkan1.1 --max-struct-depth 9 b.spv",
        "spirv-dis --raw-id b.spv -o b.spvasm",
        "spirv-as --preserve-numeric-ids b.spvasm -o c.spv",
    ] {
        let run = tool(&sandbox, line, b"");
        assert_eq!((run.status, &*run.messages), (0, ""), "{line}");
    }
    assert_eq!(sandbox.read("b.spv")[20..], sandbox.read("c.spv")[20..]);
}

#[test]
fn a_failure_has_the_status_and_the_form_of_the_original() {
    let sandbox = Sandbox::with(&[("a.spvasm", SHADER.as_bytes()), ("folder/notes.txt", b"")]);
    let binary = tool(&sandbox, "spirv-as a.spvasm -o -", b"").output;
    for (line, input, status, start) in [
        ("spirv-as", &b"\nOpCapability Nope"[..], 251, "error: 2: 14: "),
        ("spirv-dis", &binary[..24], 252, "error: 1: "),
        ("spirv-val", &binary, 1, "error: line "),
        ("spirv-val a.spvasm", b"", 1, "error: a.spvasm: "),
        ("spirv-val folder", b"", 0, ""),
        ("spirv-val -O", b"", 1, "error: "),
        ("spirv-opt -O -o out.spv", &binary, 1, "error: line "),
        ("spirv-opt --no-such-flag", b"", 1, "error: "),
        ("spirv-dis a b", b"", 1, "error: "),
    ] {
        let run = tool(&sandbox, line, input);
        assert!(run.status == status && run.messages.starts_with(start), "{line}: {} {}", run.status, run.messages);
    }
    assert_eq!(sandbox.files(), ["a.spvasm", "folder/notes.txt"]);
}

#[test]
fn the_linker_writes_out_spv_or_names_the_symbol() {
    let caller = crate::assembled(include_str!("../../../tests/fixtures/caller.spvasm"));
    let library = crate::assembled(include_str!("../../../tests/fixtures/library.spvasm"));
    let sandbox = Sandbox::with(&[("a.spv", &caller), ("b.spv", &library)]);
    tool(&sandbox, "spirv-link a.spv", b"").exits(1).says("error: \"triple\" is imported by a.spv");
    tool(&sandbox, "spirv-link --target-env vulkan1.0 a.spv b.spv", b"").exits(1).says("1.3");
    tool(&sandbox, "spirv-link --verify-ids a.spv b.spv", b"").exits(0);
    tool(&sandbox, "spirv-val --target-env vulkan1.1 out.spv", b"").exits(0);
}
