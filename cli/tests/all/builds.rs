//! What a build system relies on.

use std::time::{Duration, SystemTime};

use super::*;

const BLUR: &str = include_str!("../../../examples/blur.spvasm");

#[test]
fn an_output_that_does_not_change_keeps_its_time() {
    let sandbox = Sandbox::with(&[("in.spvasm", SHADER.as_bytes()), ("out.spv", &shader_after("--legalize"))]);
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30);
    fs::File::options().write(true).open(sandbox.path("out.spv")).unwrap().set_modified(long_ago).unwrap();
    let modified = || fs::metadata(sandbox.path("out.spv")).unwrap().modified().unwrap();
    sandbox.run("--legalize in.spvasm -o out.spv").exits(0);
    assert_eq!(modified(), long_ago);
    sandbox.run("--legalize --target spv1.1 in.spvasm -o out.spv").exits(0);
    assert!(modified() > long_ago);
}

#[test]
fn a_depfile_lists_modules_folders_and_flag_files() {
    let blur = assembled(BLUR);
    let sandbox = Sandbox::with(&[("in/a b#$.spv", &blur), ("in/deep/c.spv", &blur), ("flags", b"-O")]);
    sandbox.run("-Oconfig=flags in --out-dir out --depfile rule.d").exits(0);
    let rule = String::from_utf8(sandbox.read("rule.d")).unwrap();
    let lines: Vec<&str> = rule.trim_end().split(" \\\n  ").collect();
    assert_eq!(lines[0], r"out/a\ b\#$$.spv out/deep/c.spv:");
    let sources = ["/flags", "/in", r"/in/a\ b\#$$.spv", "/in/deep", "/in/deep/c.spv"];
    assert!(lines.len() == 6 && lines[1..].iter().zip(sources).all(|(line, end)| line.ends_with(end)), "{rule}");
    sandbox.run("in/deep/c.spv -o in/deep/c.spv --depfile rule.d").exits(0);
    assert_eq!(sandbox.read("rule.d"), b"in/deep/c.spv:\n");
}

#[test]
fn a_depfile_needs_success_and_replaces_no_module() {
    let blur = assembled(BLUR);
    let sandbox = Sandbox::with(&[("a.spv", &blur), ("bad.spv", b"?")]);
    sandbox.run("bad.spv -o out.spv --depfile rule.d").exits(1);
    sandbox.run("a.spv -o - --depfile rule.d").exits(2).says("needs an output file");
    sandbox.run("a.spv -o out.spv --depfile ./a.spv").exits(1).says("would replace");
    assert_eq!(sandbox.files(), ["a.spv", "bad.spv", "out.spv"]);
    assert_eq!(sandbox.read("a.spv"), blur);
}

#[test]
fn warnings_can_be_denied_and_allowed() {
    let unknown_opcode = [assembled(BLUR), 0x0001_fff0_u32.to_le_bytes().into()].concat();
    let sandbox = Sandbox::with(&[("in.spv", &unknown_opcode)]);
    sandbox.run("-O in.spv -o out.spv --deny-warnings").exits(1).says("error[unknown-instruction]");
    assert_eq!(sandbox.files(), ["in.spv"]);
    sandbox.run("-O in.spv -o out.spv --allow limit").exits(0).says("warning[unknown-instruction]");
    assert_eq!(
        sandbox
            .run("-O in.spv -o out.spv --deny-warnings --allow unknown-instruction --allow unknown-token")
            .exits(0)
            .messages,
        ""
    );
    sandbox.run("--legalize in.spv -o out.spv --allow unknown-instruction").exits(1);
}

#[test]
fn a_folder_is_specialized_where_it_has_the_constant() {
    let plain = shader_after("--legalize");
    let sandbox = Sandbox::with(&[("in/a.spv", &plain), ("in/b.spv", &assembled(BLUR))]);
    sandbox.run("--specialize SOFTEN=true --specialize 9=1 in --out-dir out").exits(1).says("no module has");
    assert_eq!(sandbox.files(), ["in/a.spv", "in/b.spv"]);
    sandbox.run("--specialize SOFTEN=true in --out-dir out").exits(0);
    assert_eq!(sandbox.read("out/a.spv"), plain);
    assert_eq!(sandbox.read("out/b.spv"), sandbox.run("--specialize SOFTEN=true in/b.spv -o -").exits(0).output);
    sandbox.run("--specialize SOFTEN=true in/a.spv -o -").exits(1);
}

#[test]
fn a_folder_is_refused_where_an_earlier_pass_hides_the_constant() {
    let sandbox = Sandbox::with(&[("in/a.spv", &shader_after("--legalize")), ("in/b.spv", &assembled(BLUR))]);
    for (earlier, cause) in [
        ("--strip-debug", "removed the name"),
        ("--freeze-spec-const -O", "frozen"),
        ("--specialize SOFTEN=false", "frozen"),
    ] {
        sandbox.run(&format!("{earlier} --specialize SOFTEN=true in --out-dir out")).exits(1).says(cause);
        assert!(!sandbox.path("out/b.spv").exists());
    }
}
