//! SPIRV-Cross notices a write only between a [forwarded](super::forwarding) load and its use in the text. It misses one
//! that comes round in a loop, and one in the body of a `for` whose step has the use.

use spv_opt_ir::analysis::{Cfg, Constructs, LoopId, Loops, Node};
use spv_opt_ir::{Editor, Func, Inst};

use super::forwarding::{
    MAX_FORWARDED, expression_has, is_always_forwarded, is_forwarded, is_indexed_pointer, materialize_all,
    may_enter_a_loop,
};
use super::purity::changing_source;
use crate::util::repair::block_of_use;
use crate::util::values::Insts;

struct Search<'a> {
    editor: &'a Editor,
    function: Func,
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    loops: &'a Loops,
}

pub(super) fn read_before_loops(editor: &mut Editor, function: Func) {
    let cfg = editor.cfg(function);
    let search = Search {
        editor,
        function,
        cfg: &cfg,
        constructs: &editor.constructs(function),
        loops: &editor.loops(function),
    };
    let mut overtaken = Insts::new();
    for &home in cfg.reverse_postorder() {
        for inst in editor.insts(cfg.block(home)) {
            if is_indexed_pointer(editor.op(inst)) {
                overtaken.extend(editor.ids(inst).filter(|&index| search.overtakes_index(index, inst)));
            } else if let Some(pointer) = changing_source(editor, inst)
                && search.reaches(inst, home, |id| search.is_written_in(pointer, id))
            {
                overtaken.push(inst);
            }
        }
    }
    materialize_all(editor, overtaken);
}

impl Search<'_> {
    fn is_written_in(&self, pointer: Inst, id: LoopId) -> bool {
        self.editor.memory_versions(self.function).is_written_in(self.editor, pointer, id)
    }

    /// What is computed from a load gets a temporary once a loop uses it, unless that use is an access chain.
    fn overtakes_index(&self, index: Inst, chain: Inst) -> bool {
        let Search { editor, cfg, .. } = *self;
        let Some(home) = editor.block_of(index).and_then(|block| cfg.node(editor, block)) else { return false };
        let overwrites = |id| {
            expression_has(editor, index, |part| {
                changing_source(editor, part).is_some_and(|it| self.is_written_in(it, id))
            })
        };
        !is_always_forwarded(editor, index) && is_forwarded(editor, index) && self.reaches(chain, home, overwrites)
    }

    /// The loops whose text holds `to` and not `from`. Unlike a natural loop, that has the arms that break or return.
    fn entered(&self, from: Node, to: Node) -> impl Iterator<Item = LoopId> {
        let around = |&node: &Node| Some(self.constructs.innermost_loop(node)?.header);
        let headers = std::iter::successors(Some(to), around);
        headers.take_while(move |&it| !self.constructs.contains(it, from)).filter_map(|it| self.loops.headed_by(it))
    }

    /// Whether a value is forwarded from `home` to where a loop that `overwrites` it may have run.
    fn reaches(&self, value: Inst, home: Node, overwrites: impl Fn(LoopId) -> bool) -> bool {
        let Search { editor, cfg, loops, .. } = *self;
        let step = cfg.terminator(home).continue_target.filter(|step| !cfg.successors(home).contains(step));
        let is_overtaken_at = |user: Node| {
            self.entered(home, user).chain(loops.headed_by(home).filter(|_| Some(user) == step)).any(&overwrites)
        };
        let mut pending = Insts::from_slice(&[value]);
        for _ in 0..MAX_FORWARDED {
            let Some(value) = pending.pop() else { return false };
            for at in editor.uses(value) {
                let user = block_of_use(editor, at).and_then(|block| cfg.node(editor, block));
                if user.is_some_and(|user| user != home && is_overtaken_at(user)) {
                    return true;
                }
                if may_enter_a_loop(editor, at.user) {
                    pending.push(at.user);
                }
            }
        }
        true
    }
}
