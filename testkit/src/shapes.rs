//! Modules that grow along one dimension each, for measuring how time grows and for trying the stack.

use crate::fixture::compute;

/// Makes the assembly of a module from a size.
pub type Shape = fn(usize) -> String;

/// Each shape with its name. Sizes up to 10,000 stay within the universal limits.
pub const SHAPES: &[(&str, Shape)] = &[
    ("nested_branches", nested_branches),
    ("nested_loops", nested_loops),
    ("early_returns", early_returns),
    ("wide_switch", wide_switch),
    ("falling_cases", falling_cases),
    ("decided_breaks", decided_breaks),
    ("switch_with_locals", switch_with_locals),
    ("many_locals", many_locals),
    ("huge_struct", huge_struct),
    ("struct_copy", struct_copy),
    ("constant_array", constant_array),
    ("type_chain", type_chain),
    ("call_chain", call_chain),
    ("entry_points", entry_points),
    ("shared_functions", shared_functions),
    ("many_buffers", many_buffers),
    ("source_lines", source_lines),
    ("debug_values", debug_values),
];

fn each(range: impl IntoIterator<Item = usize>, line: impl Fn(usize) -> String) -> String {
    range.into_iter().map(|i| line(i) + "\n").collect()
}

fn constants(n: usize) -> String {
    each(0..n, |i| format!("%c{i} = OpConstant %uint {}", i + 5))
}

/// `sum = sum * x + c{i}`, through a local variable.
fn step(i: usize) -> String {
    format!(
        "%old{i} = OpLoad %uint %sum\n%scaled{i} = OpIMul %uint %old{i} %x
        %new{i} = OpIAdd %uint %scaled{i} %c{i}\nOpStore %sum %new{i}"
    )
}

fn with_sum(n: usize, body: &str, functions: &str) -> String {
    let start = "%sum = OpVariable %local_uint Function\nOpStore %sum %y";
    compute(&format!("{}{start}\n{body}\n%total = OpLoad %uint %sum\nOpStore %out %total\n{functions}", constants(n)))
}

/// Nests a tenth of the size deep, since the limit is 1023, with ten steps at each level.
fn nested(n: usize, open: impl Fn(usize) -> String, close: impl Fn(usize) -> String) -> String {
    let down = each(0..n / 10, |i| open(i) + "\n" + &each(i * 10..i * 10 + 10, step));
    with_sum(n, &(down + &each((0..n / 10).rev(), close)), "")
}

fn nested_branches(n: usize) -> String {
    let open = |i| {
        format!(
            "%test{i} = OpULessThan %bool %c{i} %x\nOpSelectionMerge %end{i} None
            OpBranchConditional %test{i} %then{i} %end{i}\n%then{i} = OpLabel"
        )
    };
    nested(n, open, |i| format!("OpBranch %end{i}\n%end{i} = OpLabel"))
}

fn nested_loops(n: usize) -> String {
    let open = |i| {
        format!(
            "OpBranch %head{i}\n%head{i} = OpLabel\n%seen{i} = OpLoad %uint %sum\n%test{i} = OpULessThan %bool %seen{i} %c{i}
            OpLoopMerge %end{i} %next{i} None\nOpBranchConditional %test{i} %body{i} %end{i}\n%body{i} = OpLabel"
        )
    };
    nested(n, open, |i| format!("OpBranch %next{i}\n%next{i} = OpLabel\nOpBranch %head{i}\n%end{i} = OpLabel"))
}

fn early_returns(n: usize) -> String {
    let tests = each(0..n, |i| {
        format!(
            "%test{i} = OpIEqual %bool %a %c{i}\nOpSelectionMerge %end{i} None\nOpBranchConditional %test{i} %then{i} %end{i}
            %then{i} = OpLabel\n%result{i} = OpIMul %uint %a %c{i}\nOpReturnValue %result{i}\n%end{i} = OpLabel"
        )
    });
    let call = "%unary = OpTypeFunction %uint %uint\n%found = OpFunctionCall %uint %find %x\nOpStore %sum %found";
    let head = "%find = OpFunction %uint None %unary\n%a = OpFunctionParameter %uint\n%start = OpLabel";
    with_sum(n, call, &format!("{head}\n{tests}OpReturnValue %a\nOpFunctionEnd"))
}

fn switch(n: usize, after_case: impl Fn(usize) -> String) -> String {
    let targets: String = (0..n).map(|i| format!(" {i} %case{i}")).collect();
    let cases = each(0..n, |i| format!("%case{i} = OpLabel\n{}\nOpBranch {}", step(i), after_case(i)));
    with_sum(n, &format!("OpSelectionMerge %end None\nOpSwitch %y %end{targets}\n{cases}%end = OpLabel"), "")
}

fn wide_switch(n: usize) -> String {
    switch(n, |_| "%end".into())
}

fn falling_cases(n: usize) -> String {
    switch(n, |i| if i + 1 < n { format!("%case{}", i + 1) } else { "%end".into() })
}

/// Each case has a break that is never taken, whose entry has to leave a wide phi.
fn decided_breaks(n: usize) -> String {
    switch(n, |i| {
        format!(
            "%test{i}\n%test{i} = OpLabel\n%never{i} = OpULessThan %bool %c{i} %u0
            OpBranchConditional %never{i} %end %rest{i}\n%rest{i} = OpLabel\nOpStore %sum %scaled{i}\nOpBranch %end"
        )
    })
}

/// Each case sets another local, which would take as many phis of as many entries.
fn switch_with_locals(n: usize) -> String {
    let locals = each(0..n, |i| format!("%local{i} = OpVariable %local_uint Function\nOpStore %local{i} %y"));
    let targets: String = (0..n).map(|i| format!(" {i} %case{i}")).collect();
    let cases = each(0..n, |i| format!("%case{i} = OpLabel\nOpStore %local{i} %c{i}\nOpBranch %end"));
    let read = |i| format!("%v{i} = OpLoad %uint %local{i}\n{}", step(i).replace(&format!("%c{i}"), &format!("%v{i}")));
    let switch = format!("OpSelectionMerge %end None\nOpSwitch %y %end{targets}\n{cases}%end = OpLabel");
    with_sum(n, &format!("{locals}{switch}\n{}", each(0..n, read)), "")
}

fn many_locals(n: usize) -> String {
    let stores = each(0..n, |i| format!("%local{i} = OpVariable %local_uint Function\nOpStore %local{i} %c{i}"));
    let branch = "%test = OpULessThan %bool %x %y\nOpSelectionMerge %end None\nOpBranchConditional %test %then %end";
    let changes = each(0..n, |i| format!("OpStore %local{i} %x"));
    let reads = each(0..n, |i| step(i).replace(&format!("%c{i}"), &format!("%v{i}")));
    let loads = each(0..n, |i| format!("%v{i} = OpLoad %uint %local{i}"));
    with_sum(
        n,
        &format!("{stores}{branch}\n%then = OpLabel\n{changes}OpBranch %end\n%end = OpLabel\n{loads}{reads}"),
        "",
    )
}

fn huge_struct(n: usize) -> String {
    let members = each(0..n, |i| {
        format!(
            "OpMemberName %Huge {i} \"m{i}\"\nOpMemberDecorate %Huge {i} Offset {}\n%c{i} = OpConstant %int {i}
            %from{i} = OpAccessChain %buffer_uint %huge %c{i}\n%v{i} = OpLoad %uint %from{i}
            %to{i} = OpAccessChain %local_uint %copy %c{i}\nOpStore %to{i} %v{i}",
            i * 4
        )
    });
    let types = " %uint".repeat(n);
    compute(&format!(
        "OpDecorate %Huge Block\nOpDecorate %huge DescriptorSet 1\nOpDecorate %huge Binding 0
        %Huge = OpTypeStruct{types}\n%Copy = OpTypeStruct{types}
        %Huge_pointer = OpTypePointer StorageBuffer %Huge\n%Copy_pointer = OpTypePointer Function %Copy
        %huge = OpVariable %Huge_pointer StorageBuffer\n%copy = OpVariable %Copy_pointer Function
        {members}%last = OpLoad %uint %to{}\nOpStore %out %last",
        n - 1
    ))
}

/// A struct is read whole, changed member by member, and written back.
fn struct_copy(n: usize) -> String {
    let changes = each(0..n, |i| {
        format!(
            "%c{i} = OpConstant %int {i}\n%at{i} = OpAccessChain %local_uint %copy %c{i}\n%old{i} = OpLoad %uint %at{i}
            %new{i} = OpIAdd %uint %old{i} %x\nOpStore %at{i} %new{i}"
        )
    });
    compute(&format!(
        "%Wide = OpTypeStruct{}\n%shared_Wide = OpTypePointer Workgroup %Wide\n%local_Wide = OpTypePointer Function %Wide
        %wide = OpVariable %shared_Wide Workgroup\n%copy = OpVariable %local_Wide Function
        %before = OpLoad %Wide %wide\nOpStore %copy %before\n{changes}%after = OpLoad %Wide %copy
        OpStore %wide %after Volatile",
        " %uint".repeat(n)
    ))
}

fn constant_array(n: usize) -> String {
    let parts: String = (0..n).map(|i| format!(" %c{i}")).collect();
    let reads = each(0..n, |i| {
        format!(
            "%part{i} = OpCompositeExtract %uint %table {i}\n{}",
            step(i).replace(&format!("%c{i}"), &format!("%part{i}"))
        )
    });
    let table = format!(
        "%length = OpConstant %int {n}\n%Table = OpTypeArray %uint %length\n%table = OpConstantComposite %Table{parts}
        %Table_pointer = OpTypePointer Function %Table\n%copy = OpVariable %Table_pointer Function\nOpStore %copy %table
        %slot = OpAccessChain %local_uint %copy %x\n%picked = OpLoad %uint %slot\nOpStore %sum %picked\n{reads}"
    );
    with_sum(n, &table, "")
}

fn type_chain(n: usize) -> String {
    let types = each(1..=n, |i| format!("%t{i} = OpTypeArray %t{} %u1", i - 1));
    let parts = each((1..=n).rev(), |i| format!("%v{} = OpCompositeExtract %t{0} %v{i} 0", i - 1));
    compute(&format!(
        "%t0 = OpTypeArray %uint %u2\n{types}%deep_pointer = OpTypePointer Workgroup %t{n}
        %deep = OpVariable %deep_pointer Workgroup\n%v{n} = OpLoad %t{n} %deep\n{parts}
        %leaf = OpCompositeExtract %uint %v0 1\nOpStore %out %leaf\nOpStore %deep %v{n}"
    ))
}

fn call_chain(n: usize) -> String {
    let functions = each(0..n, |i| {
        let inner = if i == 0 { "OpCopyObject %uint".into() } else { format!("OpFunctionCall %uint %level{}", i - 1) };
        format!(
            "%level{i} = OpFunction %uint None %unary\n%a{i} = OpFunctionParameter %uint\n%start{i} = OpLabel
            %b{i} = OpBitwiseXor %uint %a{i} %c{i}\n%d{i} = {inner} %b{i}\n%e{i} = OpIMul %uint %d{i} %a{i}
            OpReturnValue %e{i}\nOpFunctionEnd"
        )
    });
    let call =
        format!("%unary = OpTypeFunction %uint %uint\n%r = OpFunctionCall %uint %level{} %x\nOpStore %sum %r", n - 1);
    with_sum(n, &call, &functions)
}

fn entry_points(n: usize) -> String {
    let declarations = each(0..n, |i| {
        format!("OpEntryPoint GLCompute %main{i} \"main{i}\"\nOpExecutionMode %main{i} LocalSize 1 1 1")
    });
    let functions = each(0..n, |i| {
        format!(
            "%main{i} = OpFunction %void None %action\n%start{i} = OpLabel
            %slot{i} = OpAccessChain %buffer_uint %outs %u0 %c{i}\nOpStore %slot{i} %c{i}\nOpReturn\nOpFunctionEnd"
        )
    });
    with_sum(n, &declarations, &functions)
}

/// Every entry point calls one function, which calls as many others.
fn shared_functions(n: usize) -> String {
    let declarations = each(0..n, |i| {
        format!("OpEntryPoint GLCompute %main{i} \"main{i}\"\nOpExecutionMode %main{i} LocalSize 1 1 1")
    });
    let function = |name: &str, body: String| {
        format!(
            "%{name} = OpFunction %void DontInline %action\n%{name}_start = OpLabel\n{body}\nOpReturn\nOpFunctionEnd"
        )
    };
    let call = |caller: &str, callee: &str| format!("%{caller}_{callee} = OpFunctionCall %void %{callee}");
    let entries = each(0..n, |i| function(&format!("main{i}"), call(&format!("main{i}"), "hub")));
    let store = |i| format!("%slot{i} = OpAccessChain %buffer_uint %outs %u0 %c{i}\nOpStore %slot{i} %c{i}");
    let leaves = each(0..n, |i| function(&format!("leaf{i}"), store(i)));
    let hub = function("hub", each(0..n, |i| call("hub", &format!("leaf{i}"))));
    with_sum(n, &declarations, &(entries + &leaves + &hub))
}

fn many_buffers(n: usize) -> String {
    let stores = each(0..n, |i| {
        format!(
            "OpDecorate %buffer{i} DescriptorSet 1\nOpDecorate %buffer{i} Binding {i}
            %buffer{i} = OpVariable %uint_buffer StorageBuffer
            %slot{i} = OpAccessChain %buffer_uint %buffer{i} %u0 %id\nOpStore %slot{i} %c{i}"
        )
    });
    with_sum(n, &stores, "")
}

fn source_lines(n: usize) -> String {
    let lines = each(0..n, |i| format!("OpName %new{i} \"value{i}\"\nOpLine %file {} 1\n{}", i + 1, step(i)));
    with_sum(n, &format!("%file = OpString \"shape.comp\"\n{lines}"), "")
}

fn debug_values(n: usize) -> String {
    let variables = each(0..n, |i| {
        format!("%described{i} = OpExtInst %void %debug DebugLocalVariable %file %type %source %c{i} %u1 %unit %u0")
    });
    let descriptions = format!(
        "%source = OpExtInst %void %debug DebugSource %file\n%unit = OpExtInst %void %debug DebugCompilationUnit %u1 %u4 %source %u2
        %type = OpExtInst %void %debug DebugTypeBasic %file %u4 %u4 %u0\n%plain = OpExtInst %void %debug DebugExpression\n{variables}"
    );
    let steps = each(0..n, |i| {
        format!(
            "%line{i} = OpExtInst %void %debug DebugLine %source %c{i} %c{i} %u0 %u0\n{}
            %value{i} = OpExtInst %void %debug DebugValue %described{i} %new{i} %plain",
            step(i)
        )
    });
    let header =
        "OpExtension \"SPV_KHR_non_semantic_info\"\n%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"";
    let text = with_sum(n, &format!("{header}\n%file = OpString \"shape.comp\"\n{steps}"), "");
    text.replacen("%main = OpFunction", &format!("{descriptions}%main = OpFunction"), 1)
}
