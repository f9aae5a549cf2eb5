//! What the command can tell about a module and about its own work.

use crate::*;

/// The numbers in the row of a table that starts with this name.
fn row(run: &Run, name: &str) -> Vec<f64> {
    let line = run.messages.lines().find_map(|line| line.trim_start().strip_prefix(name)?.strip_prefix(' '));
    line.unwrap().split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn stats_add_up_to_the_sizes_of_the_files() {
    let input = shader_after("--legalize");
    let run = piped("--passes dead-code,strip-debug --stats -o -", &input).exits(0);
    assert_eq!(row(&run, "total")[..2], [input.len() as f64, run.output.len() as f64]);
    let dead_code = row(&run, "dead-code");
    let strip = row(&run, "strip-debug");
    assert_eq!((dead_code[0] - dead_code[1], dead_code[2] - dead_code[3]), (20.0, 1.0));
    assert_eq!((dead_code[1], strip[1]), (strip[0], run.output.len() as f64));
}

#[test]
fn the_time_report_has_a_row_for_each_pass() {
    let run = piped("--passes ssa,dead-code --time-report -o -", shader_after("--legalize")).exits(0);
    let rows = ["ssa", "dead-code", "make-portable", "validation and bookkeeping"];
    let sum: f64 = rows.iter().map(|name| row(&run, name)[0]).sum();
    assert!((sum - row(&run, "total")[0]).abs() < 0.01);
}

#[test]
fn print_all_shows_only_the_passes_that_change_something() {
    let run = piped("--passes ssa,dead-code --print-all -o -", shader_after("--legalize")).exits(0);
    let (before, after) = run.messages.split_once("after dead-code").unwrap();
    assert!(before.contains("OpIMul") && !before.contains("after ssa"));
    assert!(after.contains("OpIAdd") && !after.contains("OpIMul"));
}

#[test]
fn the_bisect_limit_stops_after_that_many_passes() {
    let left = [0, 1, 3, 4].map(|limit| {
        let run =
            piped(&format!("--passes dead-code,strip-debug --opt-bisect-limit {limit} -S"), shader_after("--legalize"));
        ["OpIMul", "OpName"].map(|op| run.text().contains(op))
    });
    assert_eq!(left, [[true, true], [false, true], [false, false], [false, false]]);
}

#[test]
fn dot_draws_branches_and_merges() {
    let run = piped("--legalize --dot", SHADER).exits(0);
    assert!(run.text().starts_with("digraph \"main\" {"));
    assert_eq!([" [label=", " -> ", "dashed"].map(|text| run.text().matches(text).count()), [3, 4, 1]);
    assert_eq!(piped("--legalize --dot=main", SHADER).output, run.output);
    piped("--legalize --dot=mian", SHADER).exits(1).says("there are: main");
}

#[test]
fn verbose_gives_each_change_with_its_reason() {
    let run = piped("--legalize --target spv1.5 --verbose -o -", SHADER).exits(0);
    run.says("added Int8: %sum = OpIAdd %u8 %byte %byte in main").says("removed Float64").says("from 1.0 to 1.5");
}

#[test]
fn verify_reports_what_it_ran() {
    piped("-O --verify -o -", shader_after("--legalize")).exits(0).says("verified: ");
}

#[test]
fn explain_names_needs_causes_and_features() {
    let run = piped("--explain", SHADER).exits(0);
    for text in
        ["version: 1.0", "environment: vulkan1.0", "Int8 (not declared)", "OpIAdd", "in vain:\n  Float64", "shaderInt8"]
    {
        assert!(run.text().contains(text), "no `{text}` in:\n{}", run.text());
    }
}

#[test]
fn explain_gives_the_union_of_a_folder() {
    let plain = SHADER.replace("OpTypeInt 8 0", "OpTypeInt 64 0");
    let bytes = assembled(SHADER);
    let sandbox = Sandbox::with(&[("in/bytes.spv", &bytes), ("in/longs.spv", &assembled(&plain))]);
    let report: Value =
        serde_json::from_slice(&sandbox.run("--explain in --message-format json").exits(0).output).unwrap();
    let files = |list: &str, name: &str| {
        let entry = report[list].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap();
        let files = entry["files"].as_array().unwrap();
        files.iter().map(|file| file.as_str().unwrap()["in/".len()..].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(files("needs", "Int8"), ["bytes.spv"]);
    assert_eq!(files("needs", "Int64"), ["longs.spv"]);
    assert_eq!(files("unneeded", "Float64"), ["bytes.spv", "longs.spv"]);
    assert!(report["vulkan"].to_string().contains(r#""feature":"shaderInt64""#));
}
