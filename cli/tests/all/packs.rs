//! `--pack`, `--unpack`, `--only` and `--list`.

use super::*;

const PACK: &str = "--pack --legalize in -o p.spvpack";

fn packed() -> Sandbox {
    let shader = assembled(SHADER);
    let sandbox = Sandbox::with(&[("in/a.spv", &shader), ("in/sky/é.spv", &shader), ("in/notes.txt", b"")]);
    sandbox.run(PACK).exits(0).says("2 modules packed");
    sandbox
}

#[test]
fn modules_come_back_under_their_paths_after_the_passes() {
    let sandbox = packed();
    sandbox.run("--unpack p.spvpack --out-dir out").exits(0);
    assert_eq!(sandbox.files()[3..], ["out/a.spv", "out/sky/é.spv", "p.spvpack"]);
    let compacted = piped("--compact-ids -o -", sandbox.read("out/sky/é.spv")).exits(0);
    assert_eq!(compacted.output, shader_after("--legalize --compact-ids"));
}

#[test]
fn one_module_is_unpacked_to_a_folder_or_a_file() {
    let sandbox = packed();
    sandbox.run("--unpack p.spvpack --only sky/é.spv --out-dir out").exits(0);
    assert_eq!(sandbox.files()[3..], ["out/sky/é.spv", "p.spvpack"]);
    let printed = sandbox.pipe("--unpack --only sky/é.spv -o -", &sandbox.read("p.spvpack")).exits(0);
    assert_eq!(printed.output, sandbox.read("out/sky/é.spv"));
    sandbox.run("--unpack p.spvpack --only b.spv --out-dir out").exits(1).says("has no module \"b.spv\"");
}

#[test]
fn the_list_has_names_and_sizes() {
    let sandbox = packed();
    let size = shader_after("--legalize").len();
    for command in ["--list p.spvpack", "--unpack p.spvpack --list"] {
        let run = sandbox.run(command).exits(0);
        let columns: Vec<&str> = run.text().split_whitespace().collect();
        assert_eq!([columns[0], columns[2], columns[5]], [&size.to_string(), "a.spv", "sky/é.spv"]);
    }
    let run = sandbox.run("--list p.spvpack --only a.spv --message-format json").exits(0);
    assert_eq!(serde_json::from_str::<Value>(run.text()).unwrap()["bytes"], size);
}

#[test]
fn the_pack_does_not_depend_on_the_threads() {
    let sandbox = packed();
    for jobs in [1, 3] {
        assert_eq!(sandbox.run(&format!("{PACK} -j {jobs} -o -")).exits(0).output, sandbox.read("p.spvpack"));
    }
}

#[test]
fn a_failure_leaves_the_old_pack() {
    let sandbox = packed();
    let old = sandbox.read("p.spvpack");
    sandbox.run(&format!("{PACK} in")).exits(1).says("would both be called \"a.spv\"");
    fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.run(&format!("{PACK} empty")).exits(1).says("holds no .spv file");
    fs::write(sandbox.path("in/b.spv"), [3, 2, 0x23, 7, 0]).unwrap();
    sandbox.run(PACK).exits(1).says("b.spv").says("no pack is written, since 1 of 3 modules failed");
    assert_eq!(sandbox.read("p.spvpack"), old);
}

#[test]
fn a_bad_pack_is_named_with_its_fault() {
    let sandbox = packed();
    sandbox.run("--list in/a.spv").exits(1).says("a.spv").says("not a shader pack");
    let mut bytes = sandbox.read("p.spvpack");
    sandbox.pipe("--list", &bytes[..bytes.len() - 1]).exits(1).says("cut short");
    *bytes.last_mut().unwrap() ^= 1;
    sandbox.pipe("--unpack --out-dir out", &bytes).exits(1).says("\"sky/é.spv\" in the pack is damaged");
    assert!(!sandbox.path("out/sky").exists());
}

#[test]
#[cfg(unix)]
fn unpacking_follows_no_link_in_the_folder() {
    let sandbox = packed();
    let before = sandbox.read("in/sky/é.spv");
    fs::create_dir(sandbox.path("out")).unwrap();
    std::os::unix::fs::symlink("../in/sky", sandbox.path("out/sky")).unwrap();
    sandbox.run("--unpack p.spvpack --out-dir out").exits(1).says("is a link");
    assert_eq!(sandbox.read("in/sky/é.spv"), before);
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let sandbox = packed();
    let mistakes = [
        "--pack in",
        "--pack -o q",
        "--pack in --out-dir out",
        "--pack in -S -o q",
        "--pack in -o in/a.spv",
        "--unpack p.spvpack",
        "--unpack p.spvpack -o q",
        "--unpack p.spvpack -O --out-dir out",
        "--list p.spvpack p.spvpack",
        "--only a.spv p.spvpack -o q",
    ];
    for mistake in mistakes {
        assert_eq!(sandbox.run(mistake).status, 2, "{mistake}");
    }
}
