//! Lets one constant serve for several.

use rustc_hash::FxHashMap;
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Section, Type, TypeKind, Use};

use crate::util::signedness::takes_either_signedness;

pub(super) fn share(editor: &mut Editor) {
    let globals: Vec<Inst> =
        editor.section(Section::Globals).filter(|&it| editor.is_used(it) && !editor.is_decorated(it)).collect();
    let zeros = globals.iter().copied().filter(|&inst| editor.is_zero(inst));
    let of_type: FxHashMap<Option<Type>, Inst> = zeros.map(|inst| (editor.type_of(inst), inst)).collect();
    for &inst in &globals {
        match editor.op(inst) {
            // A zero can be invalid as the size of a workgroup.
            Op::Undef if editor.users(inst).all(|user| editor.built_in(user).is_none()) => {
                if let Some(&zero) = of_type.get(&editor.type_of(inst)) {
                    editor.replace(inst, zero);
                }
            }
            Op::ConstantComposite
                if editor.is_zero(inst) && editor.users(inst).all(|user| takes_null(editor, user)) =>
            {
                editor.rewrite(inst, Op::ConstantNull, &[]);
            }
            _ => {}
        }
    }
    share_integers(editor, &globals);
}

/// Image operands and the like are read by tools that expect a composite.
fn takes_null(module: &Module, user: Inst) -> bool {
    module.op(user).class() != OpClass::Image && module.op(user) != Op::SpecConstantOp
}

fn takes_any_integer(module: &Module, at: Use) -> bool {
    let op = module.op(at.user);
    (at.operand.is_some_and(|index| takes_either_signedness(op, index))
        || matches!(op, Op::TypeArray | Op::PtrAccessChain))
        && !module.has_decoration(at.user, Decoration::RelaxedPrecision)
}

/// Of a signed and an unsigned constant of one value, one can go if all its users take either. If that empties the
/// signed type, it goes too.
fn share_integers(editor: &mut Editor, globals: &[Inst]) {
    let is_flexible = |module: &Module, inst| {
        module.op(inst) == Op::Constant
            && module.constant_bits(inst) < Some(1 << 31)
            && module.uses(inst).all(|at| takes_any_integer(module, at))
    };
    let find =
        |signed| globals.iter().map(|&it| Type(it)).find(|&ty| editor.kind(ty) == TypeKind::Int { width: 32, signed });
    let Some((signed, unsigned)) = find(true).zip(find(false)) else { return };
    for (from, to) in [(signed, unsigned), (unsigned, signed)] {
        let users: Vec<Inst> =
            editor.users(from).filter(|&user| editor.is_used(user) || !editor.is_constant(user)).collect();
        let flexible: Vec<Inst> =
            users.iter().copied().filter(|&it| is_flexible(editor, it) && !editor.is_decorated(it)).collect();
        let empties_type = flexible.len() == users.len();
        for constant in flexible {
            let literal = editor.operands(constant).to_vec();
            match editor.find_global(Op::Constant, Some(to), &literal) {
                Some(leader) if editor.is_used(leader) || empties_type => editor.replace(constant, leader),
                None if empties_type => editor.set_type(constant, to),
                _ => {}
            }
        }
        if empties_type {
            return;
        }
    }
}
