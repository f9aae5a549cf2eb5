//! Findings, and names from a module wherever they are shown.

use crate::*;

fn broken(source: &str) -> String {
    source.replace("%sum = OpIAdd %u8", "%sum = OpFAdd %u8")
}

#[test]
fn an_error_names_file_line_and_source() {
    let sandbox = Sandbox::with(&[("bad.spvasm", broken(SHADER).as_bytes())]);
    let line = 1 + SHADER.lines().position(|line| line.contains("OpIAdd")).unwrap();
    let run = sandbox.run("--legalize bad.spvasm -o -").exits(1);
    run.says(&format!("bad.spvasm:{line}, function %main, block %raise: %sum = OpFAdd")).says("source: count.comp:7");
}

#[test]
fn json_messages_are_one_object_a_line() {
    let sandbox =
        Sandbox::with(&[("a.spv", &assembled(&broken(SHADER))), ("b.spv", b""), ("c.spv", &assembled(SHADER))]);
    let job = "--legalize --verbose --stats --message-format json a.spv b.spv c.spv --out-dir out";
    let messages = sandbox.run(job).exits(1).json_messages();
    let first = |file: &str| messages.iter().find(|message| message["file"] == file).unwrap();
    assert_eq!(["a.spv", "b.spv", "c.spv"].map(|file| &first(file)["severity"]), ["error", "error", "note"]);
    assert_eq!(first("a.spv")["source"], serde_json::json!({"file": "count.comp", "line": 7, "column": 0}));
    assert_eq!([&first("a.spv")["function"], &first("b.spv")["code"]], ["main", "unreadable"]);
}

/// It would retitle and clear a terminal, reverse its text, and forge a line.
const CONTROLS: &str = "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}\r\nforged";
/// It would end a string of JSON or Graphviz. It is spelled for assembly.
const QUOTES: &str = r#"\"];forged[label=\"<b>&amp;\\"#;

/// [`SHADER`] with this text for every string, one of them among its code.
fn shader_with(text: &str) -> String {
    let set = "%set = OpExtInstImport \"NonSemantic.Notes\"\nOpMemoryModel";
    let source =
        SHADER.replace("%old = ", "%note = OpExtInst %void %set 1 %file\n%old = ").replace("OpMemoryModel", set);
    let names = ["\"main\"", "\"count.comp\"", "\"sum\"", "\"LIMIT\""];
    names.iter().fold(source, |source, name| source.replace(name, &format!("\"{text}\"")))
}

#[track_caller]
fn assert_is_inert(text: &str) {
    assert!(text.contains("forged"), "{text}");
    assert!(!text.contains(|each: char| each.is_control() && each != '\n' || each == '\u{202e}'), "{text:?}");
    assert!(!text.lines().any(|line| line.starts_with("forged")), "{text}");
}

#[test]
fn names_cannot_steer_a_terminal_or_break_json() {
    let source = shader_with(&format!("{CONTROLS}{QUOTES}"));
    let good = assembled(&source);
    let bad = assembled(&broken(&source));
    for (job, input) in [
        ("--legalize -o -", &bad),
        ("--legalize --target spv1.4 --verbose -o -", &good),
        ("--legalize --print-all -o -", &good),
        ("--legalize --specialize absent=1 -o -", &good),
    ] {
        assert_is_inert(&piped(job, input).messages);
        let run = piped(&format!("{job} --message-format json"), input);
        assert_is_inert(&run.messages);
        assert!(run.json_messages().iter().all(|message| message["file"] == "<standard input>"));
    }
    assert_is_inert(piped("--explain", &good).exits(0).text());
    let run = piped("--explain --message-format json", &good).exits(0);
    assert_is_inert(run.text());
    assert!(serde_json::from_slice::<Value>(&run.output).unwrap().is_object());
}

#[test]
fn names_cannot_add_to_a_graph() {
    let [plain, hostile] =
        ["plain", QUOTES].map(|text| piped("--legalize --dot", assembled(&shader_with(text))).exits(0));
    let outside_strings = |run: &Run| {
        let text = run.text().replace("\\\\", "").replace("\\\"", "");
        text.split('"').step_by(2).collect::<String>().replace(|each: char| each.is_ascii_digit(), "")
    };
    assert_is_inert(hostile.text());
    assert_eq!(outside_strings(&hostile), outside_strings(&plain));
}

#[test]
fn assembly_keeps_names_as_they_are() {
    for name in [CONTROLS, QUOTES] {
        let input = piped("--legalize --compact-ids -o -", shader_with(name)).exits(0).output;
        let run = piped("-S", &input).exits(0);
        assert_is_inert(run.text());
        assert_eq!(piped("--compact-ids -o -", run.output).exits(0).output, input);
    }
}

#[cfg(unix)]
#[test]
fn a_file_name_cannot_steer_a_terminal() {
    let sandbox = Sandbox::with(&[("\u{1b}[2J\nforged.spv", b"")]);
    assert_is_inert(&sandbox.run("--validate .").exits(1).messages);
}
