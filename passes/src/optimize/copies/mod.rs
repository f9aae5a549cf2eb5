//! Copy propagation for local aggregates that are written once and then only read, through indices that keep them in
//! memory.

mod gathers;
mod in_place;
mod parts;
mod source;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::*;
use spv_opt_ir::view::{Store, Variable};
use spv_opt_ir::{Editor, Func, Inst, Module, Type, operands};

use self::in_place::{LocalCopy, Timeline};
use crate::util::repair::stores_dominate_loads;
use crate::util::variables::LoadsAndStores;
use crate::{Context, Pass, Refusal};

pub(crate) const PROPAGATE_COPIES: Pass = Pass::built_in(
    "propagate-copies",
    "Reads a copied array from its source, and a constant one from an initializer",
    propagate,
)
.incremental();

/// A copy that has gone may have held the load that kept another.
const MAX_ROUNDS: usize = 3;

fn propagate(editor: &mut Editor, cx: &mut Context) -> Result<(), Refusal> {
    for function in cx.edited_functions(editor) {
        let mut propagator = Propagator { function, timeline: Timeline::new(function), tables: FxHashMap::default() };
        for _ in 0..MAX_ROUNDS {
            if !propagator.round(editor) {
                break;
            }
        }
    }
    parts::narrow_loads(editor);
    Ok(())
}

struct Propagator {
    function: Func,
    timeline: Timeline,
    /// The variable that holds each constant. A decorated one stands only for itself.
    tables: FxHashMap<(Inst, Option<Type>, Option<Inst>), Inst>,
}

impl Propagator {
    /// Visits a source before its copies, so that no load is moved twice. Returns whether a copy went.
    fn round(&mut self, editor: &mut Editor) -> bool {
        let info = editor.info();
        let mut pending: Vec<Inst> = editor.local_variables(self.function).collect();
        pending.reverse();
        let mut is_started = FxHashSet::default();
        let mut is_done = FxHashSet::default();
        let mut has_removed = false;
        while let Some(variable) = pending.pop() {
            let is_plain = editor.op(variable) == Op::Variable && !info.is_volatile(editor, variable);
            if !is_plain || editor.is_erased(variable) || is_done.contains(&variable) {
                continue;
            }
            is_started.insert(variable);
            let Some(accesses) = LoadsAndStores::of(editor, variable) else { continue };
            let copy = LocalCopy::of(editor, variable, &accesses);
            let local_source =
                copy.as_ref().map(|copy| copy.source.variable).filter(|&it| editor.block_of(it).is_some());
            if let Some(source) = local_source.filter(|&source| is_started.insert(source)) {
                pending.extend([variable, source]);
                continue;
            }
            is_done.insert(variable);
            let copy = copy.filter(|copy| copy.is_current(editor, &self.timeline, variable, &accesses));
            if copy.is_some_and(|copy| copy.redirect(editor, variable, &accesses.loads)) {
                erase_copy(editor, variable, accesses);
                has_removed = true;
            } else if let Some(value) = only_value(editor, self.function, variable, &accesses) {
                match editor.is_constant(value) {
                    true => self.make_table(editor, variable, value, &accesses.stores),
                    false => gathers::dissolve(editor, &info, value, &accesses),
                }
            }
        }
        has_removed
    }

    fn make_table(&mut self, editor: &mut Editor, variable: Inst, value: Inst, stores: &[Inst]) {
        stores.iter().for_each(|&store| editor.erase(store));
        let key = (value, editor.type_of(variable), editor.is_decorated(variable).then_some(variable));
        match *self.tables.entry(key).or_insert(variable) {
            first if first == variable => editor.set_operands(variable, operands![StorageClass::Function, value]),
            first => editor.replace(variable, first),
        }
    }
}

/// Erases a variable that is no longer read, and the code that only served to fill it.
fn erase_copy(editor: &mut Editor, variable: Inst, accesses: LoadsAndStores) {
    let mut pending = Vec::new();
    for inst in accesses.stores.into_iter().chain(accesses.chains).chain([variable]) {
        pending.extend(editor.ids(inst));
        editor.erase(inst);
    }
    while let Some(inst) = pending.pop() {
        let is_code = !editor.is_erased(inst) && editor.block_of(inst).is_some() && editor.op(inst) != Op::Variable;
        if is_code && !editor.is_used(inst) && editor.is_removable(inst) {
            pending.extend(editor.ids(inst));
            editor.erase(inst);
        }
    }
}

/// The one value that every read of a variable sees.
fn only_value(editor: &Editor, function: Func, variable: Inst, accesses: &LoadsAndStores) -> Option<Inst> {
    let module: &Module = editor;
    let stored = |&store: &Inst| module.view(store).filter(|it: &Store| it.pointer == variable).map(|it| it.object);
    let Variable { initializer, .. } = module.view(variable)?;
    let value = initializer.or_else(|| stored(accesses.stores.first()?))?;
    let is_only = accesses.stores.iter().all(|store| stored(store) == Some(value));
    let ty = module.type_of(value).filter(|&ty| is_only && Some(ty) == module.pointee_of(variable))?;
    // A read before the store sees an unset variable, which only a zero may stand in for. Resources have none.
    let is_always_set = initializer.is_some()
        || module.is_zero(value)
        || module.is_resource(module.without_arrays(ty))
        || stores_dominate_loads(editor, function, &accesses.stores, &accesses.loads);
    is_always_set.then_some(value)
}
