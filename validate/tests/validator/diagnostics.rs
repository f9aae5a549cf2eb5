//! What a finding tells, and that no input brings a panic instead.

use spv_opt_ir::Module;
use spv_opt_testkit::random::Rng;
use spv_opt_validate::{Diagnostic, Severity, validate};

use crate::notation::{self, Case};

fn findings(line: &str) -> Vec<Diagnostic> {
    let case = Case::new("", line);
    validate(&case.module(), &case.options)
}

#[test]
fn independent_errors_come_together_with_their_places_rules_and_hints() {
    let found = findings(
        "- vulkan1.3 Fragment undeclared | %color = Variable %Private_v4f32 Private; %rgb = Undef %v3f32;
        Name %f64 \"double\"; Line %text_tonemap.frag 12 5; Store %color %rgb; Branch %tail; %tail: %n = BitCount %u32 %u32.1;
        ImageSampleImplicitLod %v4f32 %s_tex2D.x %v2f32.x Offset %v2i32.x",
    );
    let texts: Vec<String> = found.iter().map(|finding| finding.render(Some("tonemap.spvasm"))).collect();
    insta::assert_snapshot!(texts.join("\n"));
}

#[test]
fn advice_leaves_a_module_valid() {
    for case in notation::all().iter().filter(|case| case.chapter == "advice") {
        let found = validate(&case.module(), &case.options);
        assert!(found.iter().all(|finding| finding.severity == Severity::Warning), "{}", case.place);
    }
}

#[test]
fn text_from_the_module_is_short_and_cannot_steer_a_terminal() {
    let name = format!("\u{1b}[2J{}", "long".repeat(1000));
    let entry = format!("EntryPoint GLCompute %main \"{name}\"");
    let found = findings(&format!("- | {entry}; {entry}"));
    assert!(!found[0].to_string().contains('\u{1b}'));
    assert!(found[0].instruction.as_ref().unwrap().len() < 300);
}

#[test]
fn damaged_words_bring_findings_and_no_panic() {
    let mut rng = Rng(1);
    let mut invalid = 0;
    for case in notation::all() {
        let original = case.module().to_words();
        for _ in 0..crate::incremental::steps() {
            let mut words = original.clone();
            for _ in 0..=rng.below(2) {
                let at = 5 + rng.below(words.len() - 5);
                let other = words[rng.below(words.len())];
                let values = [words[at] ^ 1, rng.below(words[3] as usize) as u32, other, 0, u32::MAX, 1 << 31];
                words[at] = rng.choose(&values).unwrap();
            }
            if let Ok(module) = Module::from_words(&words) {
                invalid += usize::from(validate(&module, &case.options).iter().any(Diagnostic::is_error));
            }
        }
    }
    assert!(invalid > 1000, "{invalid}");
}
