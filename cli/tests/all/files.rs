//! Where modules come from and go to.

use crate::*;

const JOB: &str = "--legalize --target spv1.5";

#[test]
fn pipes_work_with_or_without_a_dash() {
    for arguments in ["--legalize --target spv1.5 - -o -", "-o - --target-env=spv1.5 --legalize"] {
        let run = piped(arguments, assembled(SHADER)).exits(0);
        assert_eq!((run.output, run.messages), (shader_after(JOB), String::new()));
    }
}

#[test]
fn without_passes_a_module_comes_back_as_it_was() {
    assert_eq!(piped("-o -", shader_after(JOB)).exits(0).output, shader_after(JOB));
}

#[test]
fn every_form_of_input_gives_the_same_output() {
    let windows = format!("\u{feff}{}", SHADER.replace('\n', "\r\n"));
    let forms: [Vec<u8>; 5] = [
        SHADER.into(),
        SHADER.trim_end().replace(' ', "\t").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        assembled(SHADER).chunks(4).flat_map(|word| word.iter().rev()).copied().collect(),
    ];
    for form in forms {
        assert_eq!(piped("--legalize -o -", form).exits(0).output, shader_after("--legalize"));
    }
}

#[test]
fn printed_assembly_reads_back_with_its_version() {
    let text = piped(&format!("{JOB} -S"), SHADER).exits(0).output;
    assert_eq!(piped("--compact-ids -o -", text).exits(0).output, shader_after(&format!("{JOB} --compact-ids")));
}

#[test]
fn the_output_may_be_the_input() {
    let sandbox = Sandbox::with(&[("é.spv", &assembled(SHADER))]);
    sandbox.run(&format!("{JOB} é.spv -o é.spv")).exits(0);
    assert_eq!(sandbox.read("é.spv"), shader_after(JOB));
    assert_eq!(sandbox.files(), ["é.spv"]);
}

#[test]
fn a_failure_leaves_the_earlier_output() {
    let good = assembled(SHADER);
    let invalid = SHADER.replace("OpStore %count %new", "OpStore %count %sum");
    for bad in [&b""[..], &good[..12], &good[..good.len() - 6], b"#version 450\nvoid main() {}", invalid.as_bytes()] {
        let sandbox = Sandbox::with(&[("bad.spv", bad), ("out.spv", b"earlier")]);
        sandbox.run(&format!("{JOB} bad.spv -o out.spv")).exits(1).says("bad.spv");
        assert_eq!(sandbox.read("out.spv"), b"earlier");
        assert_eq!(sandbox.files(), ["bad.spv", "out.spv"]);
    }
}

#[test]
fn a_file_that_cannot_be_opened_is_named() {
    Sandbox::with(&[]).run("absent.spv -o out.spv").exits(1).says("absent.spv");
    piped("--legalize -o absent/out.spv", SHADER).exits(1).says("cannot write absent/out.spv");
}

#[cfg(unix)]
#[test]
fn the_output_is_replaced_in_one_step_and_keeps_its_mode_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::with(&[("real.spv", b"earlier")]);
    fs::set_permissions(sandbox.path("real.spv"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.spv", sandbox.path("link.spv")).unwrap();
    let reader = fs::File::open(sandbox.path("real.spv")).unwrap();
    sandbox.pipe(&format!("{JOB} -o link.spv"), SHADER.as_bytes()).exits(0);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "earlier");
    assert_eq!(sandbox.read("real.spv"), shader_after(JOB));
    assert!(sandbox.path("link.spv").is_symlink());
    assert_eq!(fs::metadata(sandbox.path("real.spv")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_bad_file_in_a_folder_stops_no_other() {
    let good = assembled(SHADER);
    let tree = [("in/a/x.spv", &good[..]), ("in/b/bad.spv", &good[..30]), ("in/b/x.spv", &good), ("in/notes.txt", b"")];
    let runs = [1, 3].map(|threads| {
        let sandbox = Sandbox::with(&tree);
        let run = sandbox.run(&format!("{JOB} in --out-dir out -j {threads}")).exits(1).says("bad.spv");
        assert_eq!(sandbox.files()[tree.len()..], ["out/a/x.spv", "out/b/x.spv"]);
        assert_eq!(sandbox.read("out/b/x.spv"), shader_after(JOB));
        run.says(&format!(
            "2 of 3 modules written: {} bytes before, {} after",
            2 * good.len(),
            2 * shader_after(JOB).len()
        ))
    });
    assert_eq!(runs[0].messages, runs[1].messages);
}

#[test]
fn an_output_folder_inside_the_input_is_not_read_again() {
    let sandbox = Sandbox::with(&[("x.spv", &assembled(SHADER))]);
    for _ in 0..2 {
        sandbox.run(&format!("{JOB} . --out-dir out")).exits(0).says("1 of 1 modules");
    }
    assert_eq!(sandbox.files(), ["out/x.spv", "x.spv"]);
}

#[test]
fn several_inputs_need_distinct_names() {
    let good = assembled(SHADER);
    let sandbox = Sandbox::with(&[("a/x.spv", &good), ("a/y.spv", &good), ("b/x.spv", &good)]);
    sandbox.run("--legalize a/x.spv b/x.spv --out-dir out").exits(2).says("would both be written");
    sandbox.run("--legalize a/y.spv b/x.spv --out-dir out -S").exits(0);
    assert_eq!(sandbox.files()[3..], ["out/x.spvasm", "out/y.spvasm"]);
}

#[test]
fn validation_takes_a_file_or_a_folder_and_writes_nothing() {
    let sandbox = Sandbox::with(&[("bad.spv", &assembled(SHADER)), ("good.spv", &shader_after(JOB))]);
    assert_eq!(sandbox.run("--validate good.spv").exits(0).messages, "");
    sandbox.run("--validate --target vulkan1.0 good.spv").exits(1).says("1.5");
    sandbox.run("--validate .").exits(1).says("Int8").says("1 of 2 modules are valid");
    assert_eq!(sandbox.files().len(), 2);
}

#[test]
fn a_folder_without_modules_fails_every_job() {
    let sandbox = Sandbox::with(&[("empty/notes.txt", b""), ("good.spv", &shader_after(JOB))]);
    for job in ["--validate", "--validate good.spv", "--explain", "-O --out-dir out"] {
        sandbox.run(&format!("{job} empty")).exits(1).says("holds no .spv file");
    }
}

#[test]
fn no_binary_takes_the_place_of_text_in_an_output_folder() {
    let sandbox = Sandbox::with(&[("a.spvasm", SHADER.as_bytes()), ("b.txt", SHADER.as_bytes())]);
    sandbox.run(&format!("{JOB} a.spvasm b.txt --out-dir .")).exits(1).says("a binary would replace it");
    assert_eq!([sandbox.read("a.spvasm"), sandbox.read("b.txt")], [SHADER.as_bytes(); 2]);
    assert_eq!(sandbox.read("a.spv"), shader_after(JOB));
}

#[test]
fn no_output_takes_the_place_of_another_input() {
    let good = assembled(SHADER);
    let sandbox = Sandbox::with(&[("a/sub/x.spv", &good), ("b/sub/x.spv", &good)]);
    sandbox.run(&format!("{JOB} a b/sub/x.spv --out-dir b")).exits(2).says("would replace the input");
    assert_eq!(sandbox.read("b/sub/x.spv"), good);
}

#[cfg(unix)]
#[test]
fn linked_folders_are_searched_and_each_module_is_replaced_once() {
    use std::os::unix::fs::symlink;
    let sandbox = Sandbox::with(&[("in/real/x.spv", &assembled(SHADER)), ("elsewhere/y.spv", &assembled(SHADER))]);
    for (target, link) in [("../elsewhere", "in/more"), ("real", "in/again"), (".", "in/loop"), ("absent", "in/broken")]
    {
        symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.run("--validate in").exits(1).says("in/more/y.spv").says("0 of 3");
    sandbox.run(&format!("{JOB} --specialize 0=5 in --out-dir in")).exits(0).says("2 of 2");
    assert_eq!(sandbox.read("elsewhere/y.spv"), shader_after(&format!("{JOB} --specialize 0=5")));
}

#[cfg(unix)]
#[test]
fn the_name_of_an_open_file_is_written_through() {
    let sandbox = Sandbox::with(&[("in.spv", &shader_after(JOB))]);
    for name in ["/dev/stdout", "/dev/fd/1"] {
        let mut file = fs::File::create(sandbox.path("log")).unwrap();
        file.write_all(b"before").unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_spv-opt"));
        command.arg(sandbox.path("in.spv")).args(["-o", name]).stdout(file.try_clone().unwrap());
        assert!(command.status().unwrap().success());
        file.write_all(b"after").unwrap();
        assert_eq!(sandbox.read("log"), [b"before", &shader_after(JOB)[..], b"after"].concat());
    }
}

#[test]
fn a_new_output_is_like_any_other_file() {
    let sandbox = Sandbox::with(&[("other", b"")]);
    let name = "n".repeat(250);
    sandbox.pipe(&format!("{JOB} -o {name}"), SHADER.as_bytes()).exits(0);
    let permissions = |name| fs::metadata(sandbox.path(name)).unwrap().permissions();
    assert_eq!(permissions(&name), permissions("other"));
}
