//! Compares the decoder's fast path with its walk through the grammar.

use spv_opt_ir::{Inst, Module, Type, Use};

/// All that reading works out about an instruction.
fn description(module: &Module, inst: Inst) -> impl PartialEq {
    let place = |Use { user, operand, .. }| (user, operand);
    let uses: Vec<_> = module.uses(inst).map(place).collect();
    let weak_uses: Vec<_> = module.weak_uses(inst).map(place).collect();
    let member_uses: Vec<_> = module.member_weak_uses(Type(inst)).map(place).collect();
    let contents = (module.op(inst), module.type_of(inst), module.operands(inst), module.ext_set(inst));
    (contents, uses, weak_uses, member_uses, module.is_decorated(inst), module.is_unknown(inst))
}

/// Panics unless both paths give the same module, with the same use lists, or the same error.
pub fn assert_paths_agree(words: &[u32], what: &str) {
    match (Module::from_words(words), Module::from_words_without_fast_path(words)) {
        (Ok(fast), Ok(slow)) => {
            assert_eq!(fast.is_opaque(), slow.is_opaque(), "{what}");
            assert!(fast.all_insts().eq(slow.all_insts()), "{what}");
            for inst in fast.all_insts() {
                assert!(description(&fast, inst) == description(&slow, inst), "{what}: {}", fast.op(inst));
            }
        }
        (fast, slow) => {
            let [fast, slow] = [fast, slow].map(|result| result.err().map(|error| error.to_string()));
            assert_eq!(fast, slow, "{what}");
        }
    }
}
