//! A pass of your own, between two of ours: `cargo run --example custom_pass`.
//!
//! It expands `mix(a, b, t)` to `a + (b - a) * t`, as a workaround for a driver might.

use spv_opt::ir::grammar::{Glsl, Op};
use spv_opt::ir::{Editor, Operand, Position, operands};
use spv_opt::{Context, Error, Optimizer, Pass, Refusal};

fn expand_mix(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for inst in editor.insts_where(|op| op == Op::ExtInst) {
        let Some((Glsl::FMix, &[Operand::Id(a), Operand::Id(b), Operand::Id(t)])) = editor.glsl(inst) else { continue };
        let mut builder = editor.at(Position::Before(inst));
        let span = builder.binary(Op::FSub, b, a);
        let step = builder.binary(Op::FMul, span, t);
        editor.rewrite(inst, Op::FAdd, operands![a, step]);

        // Analyses are cached, and go stale by themselves.
        let Some((function, block)) = editor.function_of(inst).zip(editor.block_of(inst)) else { continue };
        let node = editor.cfg(function).node(editor, block);
        if node.is_some_and(|node| editor.constructs(function).innermost_loop(node).is_some()) {
            cx.warn("mix-in-loop", "a mix in a loop has become three instructions");
        }
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    // The module is validated after each pass. If `expand-mix` broke it, the error would name that pass.
    let job = Optimizer::new().legalize().pass(Pass::new("expand-mix", expand_mix)).optimize();
    let output = job.run(include_str!("blur.spvasm"))?;
    print!("{}", output.module.disassemble());
    Ok(())
}
