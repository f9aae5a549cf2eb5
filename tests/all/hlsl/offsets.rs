//! Texel offsets, which have to be constants.

use super::*;

fn fetch_at(x: &str) -> String {
    format!(
        "OpCapability ImageGatherExtended\n%offset = OpCompositeConstruct %v2uint {x} %u1\n%image = OpLoad %Image %day
        %texel = OpImageFetch %v4float %image %corner Lod|Offset %u0 %offset\n%red = OpCompositeExtract %float %texel 0
        %old = OpLoad %float %fout\n%sum = OpFAdd %float %old %red\nOpStore %fout %sum\n"
    )
}

fn has_constant_offsets(seen: &Seen, count: usize) -> bool {
    seen.0.disassemble().matches("ConstOffset").count() == count && !seen.says("|Offset")
}

#[test]
fn a_loop_is_unrolled_whatever_its_hint() {
    for control in ["None", "DontUnroll"] {
        legalized(&counted("%u3", control, "", &fetch_at("%i")), |it| has_constant_offsets(it, 3));
    }
}

#[test]
fn a_loop_with_a_second_bound_is_unrolled() {
    let lines = counted("%u3", "None", "", &fetch_at("%i")).replace(
        "%goes_on = OpULessThan %bool %i %u3",
        "%is_there = OpULessThan %bool %i %u3\n%is_wanted = OpULessThan %bool %i %varying
        %goes_on = OpLogicalAnd %bool %is_wanted %is_there",
    );
    legalized(&lines, |it| has_constant_offsets(it, 3));
}

#[test]
fn the_loop_that_bounds_such_a_loop_is_unrolled_too() {
    let mut inner = counted("%i_outer", "None", "", &fetch_at("%i"));
    for name in ["before", "head", "i ", "i\n", "j ", "goes_on", "done", "next", "body"] {
        inner = inner.replace(&format!("%{name}"), &format!("%inner_{name}"));
    }
    legalized(&counted("%u4", "None", "", &inner.replace("%i_outer", "%i")), |it| has_constant_offsets(it, 3));
}

#[test]
fn an_offset_from_memory_is_refused_with_its_source() {
    let message = refusal(&format!("OpName %push \"Settings\"\n{}", fetch_at("%uniform")));
    assert!(message.contains("a texel offset has to be a constant, but this one depends on `Settings`"), "{message}");
}
