//! Flags: their order, their files, their mistakes and their help.

use crate::*;

#[test]
fn a_mistake_in_the_flags_exits_with_2_and_names_it() {
    let sandbox = Sandbox::with(&[("in.spv", &assembled(SHADER)), ("nested.cfg", b"-Oconfig=nested.cfg")]);
    for (arguments, message) in [
        ("--legalise in.spv -o out.spv", "'--legalize'"),
        ("--loop-fission=0 in.spv -o out.spv", "--loop-fission=0: expected a positive number"),
        ("--target vulkan9 in.spv -o out.spv", "vulkan1.4"),
        ("in.spv -o out.spv --target", "--target: needs a value"),
        ("--ccp=1 in.spv -o out.spv", "takes no value"),
        ("-O3 in.spv -o out.spv", "-O and -Os"),
        ("--passes ssa,sse in.spv -o out.spv", "`sse`"),
        ("--deny Int9 in.spv -o out.spv", "Int9"),
        ("--specialize LIMIT in.spv -o out.spv", "`=`"),
        ("-Oconfig=absent.cfg in.spv -o out.spv", "absent.cfg"),
        ("-Oconfig=nested.cfg in.spv -o out.spv", "cannot name another"),
        ("in.spv", "-o FILE"),
        (". -o out.spv", "--out-dir"),
        ("--out-dir out", "standard input"),
        (". --out-dir out -j 0", "--jobs"),
        ("--validate in.spv -o out.spv", "--validate"),
        ("--validate -O in.spv", "takes no passes"),
        ("--validate --verify in.spv", "gives no output"),
        ("--explain --verify-rounds 3 in.spv", "gives no output"),
        ("-O --skip-pass sse in.spv -o out.spv", "`sse`"),
        ("--skip-pass shorten -O in.spv -o out.spv", "does not run it"),
        ("--explain -O in.spv", "takes no passes"),
    ] {
        sandbox.run(arguments).exits(2).says(message);
        assert_eq!(sandbox.files(), ["in.spv", "nested.cfg"], "{arguments}");
    }
}

#[test]
fn passes_run_in_the_order_given() {
    piped("--legalize --specialize LIMIT=3 --strip-debug -o -", SHADER).exits(0);
    piped("--legalize --strip-debug --specialize LIMIT=3 -o -", SHADER).exits(1).says("the module has 0 (uint32)");
}

#[test]
fn a_file_of_flags_stands_in_its_place() {
    let flags = "\u{feff}# ours\r\n--set-spec-const-default-value \"0:5 1:6\"  # two\r\n\r\n--freeze-spec-const\r\n--time-report";
    let sandbox = Sandbox::with(&[("flags.cfg", flags.as_bytes())]);
    let run = sandbox.pipe("--legalize -Oconfig=flags.cfg -Os -o -", SHADER.as_bytes()).exits(0).says("total");
    assert_eq!(run.output, shader_after("--legalize --specialize 0=5 -Os"));
}

#[test]
fn skipping_validation_lets_an_invalid_module_through() {
    piped("-o -", SHADER).exits(1);
    assert_eq!(piped("--skip-validation -o -", SHADER).exits(0).output, assembled(SHADER));
}

#[test]
fn an_unchecked_call_of_what_is_no_function_is_left_alone() {
    let module = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        %void = OpTypeVoid\n%fn = OpTypeFunction %void
        %main = OpFunction %void None %fn\n%1 = OpLabel
        %2 = OpFunctionCall %void %void\n%3 = OpFunctionCall %void %f\nOpReturn\nOpFunctionEnd
        %f = OpFunction %void None %fn\n%4 = OpLabel\nOpReturn\nOpFunctionEnd";
    let output = piped("--skip-validation --passes inline --text", module).exits(0).output;
    assert_eq!(String::from_utf8_lossy(&output).matches("OpFunctionCall").count(), 1);
}

#[test]
fn a_denied_name_fails_every_kind_of_job() {
    let run = piped("--legalize --deny Int8 -o -", SHADER).exits(1).says("Int8 is denied").says("count.comp:7");
    assert!(run.output.is_empty());
    piped("--legalize --deny Float64 -o -", SHADER).exits(0);
    for job in ["-O -o -", "--validate"] {
        piped(&format!("--deny Int8 {job}"), shader_after("--legalize")).exits(1).says("error[denied]");
    }
}

#[test]
fn help_is_short_and_leaves_the_flags_of_spirv_opt_to_its_own_page() {
    let [own, compatible] = ["--help", "--help-compat"].map(|flag| piped(flag, "").exits(0));
    assert!(own.text().contains("--legalize") && !own.text().contains("--ccp") && own.text().lines().count() < 80);
    assert!(compatible.text().contains("--ccp") && compatible.text().contains("--loop-fission"));
    assert_eq!(piped("--version", "").exits(0).text().trim(), concat!("spv-opt ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn completions_and_the_manual_page_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let run = piped(&format!("--completions {shell}"), "").exits(0);
        assert!(["out-dir", "legalize"].iter().all(|word| run.text().contains(word)), "{shell}");
    }
    assert!(piped("--completions bash", "").text().contains("vulkan1.2"));
    let page = piped("--man", "").exits(0);
    assert!(page.text().contains(".TH spv-opt 1") && page.text().contains(r"\-\-legalize"));
}

#[test]
fn every_listed_pass_can_be_named() {
    let list = piped("--list-passes", "").exits(0);
    let names: Vec<&str> = list.text().lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(names.contains(&"ssa") && names.contains(&"declare-requirements"));
    piped(&format!("--passes {} -o -", names.join(",")), shader_after("--legalize --target spv1.3")).exits(0);
}

#[test]
fn a_file_of_flags_may_come_from_any_editor() {
    let flags = "# caf\u{e9}\r--legalize\r--strip-debug\r";
    let latin1: Vec<u8> = flags.chars().map(|letter| letter as u8).collect();
    let utf16: Vec<u8> = format!("\u{feff}{flags}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [flags.as_bytes(), &latin1, &utf16] {
        let run = Sandbox::with(&[("flags.cfg", content)]).pipe("-Oconfig=flags.cfg -o -", SHADER.as_bytes());
        assert_eq!(run.exits(0).output, shader_after("--legalize --strip-debug"));
    }
}

#[test]
fn the_printed_pipeline_can_be_run_and_bisected() {
    const JOB: &str = "--legalize --target spv1.3 -O --skip-pass ssa";
    let printed = piped(&format!("{JOB} --print-pipeline"), "").exits(0);
    let names: Vec<&str> = printed.text().lines().collect();
    assert!(names.contains(&"simplify") && !names.contains(&"ssa"));
    let spelled_out = piped(&format!("--target spv1.3 -o - --passes {}", names.join("\n")), SHADER);
    assert_eq!(spelled_out.exits(0).output, shader_after(JOB));

    let count = names.len() - 1;
    let note = format!("ran {count} of {} passes; the last was `{}`", names.len(), names[count - 1]);
    piped(&format!("{JOB} --opt-bisect-limit {count} -o -"), SHADER).exits(0).says(&note);
    let with_output = piped(&format!("{JOB} --print-pipeline -o -"), SHADER).exits(0).says(printed.text());
    assert_eq!(with_output.output, shader_after(JOB));
}
