//! Shapes that would overflow the stack of a recursive rule, or keep a quadratic one busy for minutes.

use spv_opt_validate::{Limits, validate};

use crate::notation::Case;

const SIZE: usize = 10_000;

/// The text for each number up to `SIZE`, in which `#` is that number and `^` the next.
fn each(text: &str) -> String {
    (0..SIZE).map(|number| text.replace('#', &number.to_string()).replace('^', &(number + 1).to_string())).collect()
}

/// The codes that a shape is given on a small stack, with the limits on depth lifted.
fn codes(body: &str) -> Vec<&'static str> {
    let mut case = Case::new("", &format!("valid vulkan1.3 undeclared | {}", body.replace('$', &SIZE.to_string())));
    let Limits { struct_depth, control_flow_nesting_depth, .. } = &mut case.options.limits;
    *struct_depth = u32::MAX;
    *control_flow_nesting_depth = u32::MAX;
    let module = case.module();
    let check = move || validate(&module, &case.options).iter().map(|finding| finding.code).collect();
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap()
}

#[test]
fn deep_nesting() {
    let open = each("%h#: SelectionMerge %m# None; BranchConditional %true %h^ %m#;");
    let close: String = (1..=SIZE).rev().map(|level| format!("Branch %m{0}; %m{0}:", level - 1)).collect();
    assert_eq!(codes(&format!("Branch %h0; {open} %h$: {close}")), [""; 0]);
}

#[test]
fn a_wide_switch_that_falls_through_into_a_wide_phi() {
    let cases = each(" # %c#");
    let blocks = each("%c#: BranchConditional %true %c^ %m;");
    let phi = format!("Phi %u32 %u32.0 %c$ {}", each(" %u32.0 %c#"));
    let body = format!("SelectionMerge %m None; Switch %u32.0 %c$ {cases}; {blocks} %c$: Branch %m; %m: {phi}");
    assert_eq!(codes(&body), [""; 0]);
}

#[test]
fn huge_structs_that_many_variables_hold_and_many_instructions_copy() {
    let members = each(" %u32");
    let offsets = each("MemberDecorate %s # Offset #00;");
    let uses =
        each("%v# = Variable %StorageBuffer_s StorageBuffer; Decorate %v# DescriptorSet 0; Decorate %v# Binding #;");
    let copies = each("CopyLogical %t %s.x;");
    let body =
        format!("%s = TypeStruct {members}; %t = TypeStruct {members}; Decorate %s Block; {offsets}{uses}{copies}");
    assert_eq!(codes(&body), [""; 0]);
}

#[test]
fn a_long_chain_of_types_with_a_layout() {
    let chain = each(
        "%t^ = TypeStruct %r#; MemberDecorate %t^ 0 Offset 0; %r^ = TypeArray %t^ %u32.1; Decorate %r^ ArrayStride 4;",
    );
    assert_eq!(codes(&format!("%r0 = TypeFloat 32; {chain} Name %StorageBuffer_block_r$.res \"b\"")), [""; 0]);
}

#[test]
fn many_entry_points_over_a_long_chain_of_calls() {
    let entries = each("EntryPoint Vertex %g0 \"e#\" %Private_f32.var;");
    let calls = each(
        "%g# = Function %void None %fn_void; %b#: Load %f32 %Private_f32.var; FunctionCall %void %g^; Return; FunctionEnd;",
    );
    assert_eq!(
        codes(&format!("{entries}{calls} %g$ = Function %void None %fn_void; %last: Kill; FunctionEnd")),
        ["stage"]
    );
}

#[test]
fn a_long_chain_of_variable_pointers() {
    let chain = each("%p^ = Select %Workgroup_f32 %true %p# %p#; Load %f32 %p^;");
    assert_eq!(
        codes(&format!("Capability VariablePointers; %p0 = CopyObject %Workgroup_f32 %Workgroup_f32.var; {chain}")),
        [""; 0]
    );
}

#[test]
fn errors_without_end_are_cut_short() {
    assert_eq!(codes(&each("Not %f32 %u32.1;")), ["result-type"; 20]);
}
