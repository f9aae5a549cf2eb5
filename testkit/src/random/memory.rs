//! The variables and resources of random programs, and pointers into them.

use super::dialects::{Dialect, UNTYPED};
use super::types::{Ty, paths};
use super::{Generator, Id, Variable};

impl Generator {
    pub(super) fn local(&mut self, ty: Ty) -> Variable {
        let id = self.id();
        let pointer = self.pointer("Function", ty);
        let initializer = if self.rng.one_in(3) { self.constant(ty) } else { String::new() };
        self.body.variables += &format!("{id} = OpVariable {pointer} Function {initializer}\n");
        if initializer.is_empty() && !self.rng.one_in(60) {
            let value = if ty == Ty::Array && self.rng.one_in(2) { self.table() } else { self.expression(ty, 1) };
            self.line(format!("OpStore {id} {value}"));
        }
        Variable { id, ty, class: "Function" }
    }

    pub(super) fn chain(&mut self, class: &str, pointee: Ty, base: &str, indices: &str) -> Id {
        let id = self.id();
        let pointer = self.pointer(class, pointee);
        self.line(format!("{id} = OpAccessChain {pointer} {base} {indices}"));
        id
    }

    /// A pointer to an element of the input or output buffer of a scalar type.
    pub(super) fn element(&mut self, is_output: bool, scalar: Ty, index: &str) -> Id {
        let binding = 2 * usize::from(is_output) + usize::from(scalar == Ty::FLOAT);
        let buffer = format!("%buffer{binding}");
        if !self.declared.contains(&buffer) {
            self.annotations +=
                &format!("OpDecorate {buffer} DescriptorSet 0\nOpDecorate {buffer} Binding {binding}\n");
            self.global(&buffer, Ty::Block(scalar == Ty::FLOAT), "StorageBuffer", "");
        }
        let zero = self.integer(Ty::UINT, 0);
        self.chain("StorageBuffer", scalar, &buffer, &format!("{zero} {index}"))
    }

    /// Makes some places outside the function writable. They overlap each other, but not those of other invocations.
    pub(super) fn reach_shared_memory(&mut self) {
        let invocation = self.value("OpLoad", Ty::UINT, &["%index"]);
        let [zero, two] = [0, 2].map(|it| self.integer(Ty::UINT, it));
        let first = self.value("OpIMul", Ty::UINT, &[&invocation, &two]);
        let mut words = Vec::new();
        for buffer in ["%scratch", "%scratch", "%alias"] {
            if !self.declared.contains(buffer) {
                for decoration in ["DescriptorSet 0", "Binding 4", "Aliased"] {
                    self.annotations += &format!("OpDecorate {buffer} {decoration}\n");
                }
                self.global(buffer, Ty::Block(false), "StorageBuffer", "");
            }
            let offset = self.index_below(2);
            let index = self.value("OpIAdd", Ty::UINT, &[&first, &offset]);
            words.push(self.chain("StorageBuffer", Ty::UINT, buffer, &format!("{zero} {index}")));
        }
        if self.has_variable_pointers {
            let id = self.id();
            let pointer = self.pointer("StorageBuffer", Ty::UINT);
            let condition = self.input(Ty::BOOL);
            self.line(format!("{id} = OpSelect {pointer} {condition} {} {}", words[0], words[1]));
            words.push(id);
        }
        self.body.writable.extend(words.into_iter().map(|id| Variable { id, ty: Ty::UINT, class: "StorageBuffer" }));
        if self.is_fragment {
            let color = Variable { id: "%color".into(), ty: Ty::UINT.with_lanes(4), class: "Output" };
            if !self.declared.contains(&color.id) {
                self.annotations += "OpDecorate %color Location 0\n";
            }
            self.global(&color.id, color.ty, color.class, "");
            let value = self.constant(color.ty);
            self.line(format!("OpStore %color {value}"));
            self.body.writable.push(color);
        }
    }

    /// `if (i > 0) observe(buffer[i - 1])`, in which a known `i` can make the index negative.
    pub(super) fn guarded_access(&mut self) {
        let index = self.index_below(3);
        let [zero, one] = [0, 1].map(|number| self.integer(Ty::INT, number));
        let is_inside = self.value("OpINotEqual", Ty::BOOL, &[&index, &zero]);
        let then = self.id();
        let merge = self.id();
        let previous = self.value("OpISub", Ty::INT, &[&index, &one]);
        let pointer = self.element(false, Ty::UINT, &previous);
        self.line(format!("OpSelectionMerge {merge} None\nOpBranchConditional {is_inside} {then} {merge}"));
        self.scoped(&then, |this| {
            let value = this.value("OpLoad", Ty::UINT, &[&pointer]);
            this.observe(&value, Ty::UINT);
        });
        self.line(format!("OpBranch {merge}"));
        self.label(&merge);
    }

    /// A copy of an array of push constants.
    pub(super) fn table(&mut self) -> Id {
        if self.dialect == Dialect::Kernel {
            return self.input(Ty::Array);
        }
        self.global("%table", Ty::Table, "PushConstant", "");
        let [zero, one, two] = [0, 1, 2].map(|number| self.integer(Ty::UINT, number));
        let parts = [&zero, &one, &two].map(|index| {
            let pointer = self.chain("PushConstant", Ty::UINT, "%table", &format!("{zero} {index}"));
            self.value("OpLoad", Ty::UINT, &[&pointer])
        });
        self.value("OpCompositeConstruct", Ty::Array, &[&parts.join(" ")])
    }

    /// A texel. A call may stand between the sampled image and its use, which have to stay in one block.
    pub(super) fn sample(&mut self) -> Id {
        if !self.declared.contains("%texture") {
            self.annotations += "OpDecorate %texture DescriptorSet 0\nOpDecorate %texture Binding 5\n";
            self.global("%texture", Ty::Texture, "UniformConstant", "");
        }
        let coordinate = self.expression(Ty::VEC2, 1);
        let texture = self.id();
        let ty = self.ty(Ty::Texture);
        self.line(format!("{texture} = OpLoad {ty} %texture"));
        if let Some(callee) = self.nullary_callee() {
            self.call_nullary(&callee);
        }
        let texel = self.value("OpImageSampleImplicitLod", Ty::FLOAT.with_lanes(4), &[&texture, &coordinate]);
        self.value("OpCompositeExtract", Ty::FLOAT, &[&texel, "0"])
    }

    /// A pointer to a variable of this type, or to such a part of one.
    pub(super) fn place(&mut self, ty: Ty) -> Option<Id> {
        let paths = |variable: &Variable| {
            paths(variable.ty, ty).into_iter().map(|path| (variable.clone(), path)).collect::<Vec<_>>()
        };
        let places: Vec<_> = self.body.writable.iter().flat_map(paths).collect();
        let (Variable { mut id, ty: mut outer, class }, path) = self.rng.choose(&places)?;
        let mut indices = Vec::new();
        for (&index, left) in path.iter().zip((0..path.len()).rev()) {
            let is_dynamic = !matches!(outer, Ty::Pair | Ty::Nest) && self.rng.one_in(4);
            indices.push(if is_dynamic {
                self.index_below(outer.parts().len())
            } else {
                self.integer(Ty::UINT, index as i64)
            });
            let whole = outer;
            outer = outer.parts()[index];
            if class == UNTYPED {
                id = self.untyped_chain("OpUntypedAccessChainKHR", whole, &id, &indices.remove(0));
            } else if self.dialect == Dialect::Kernel && whole == Ty::Array && indices.len() == 1 {
                id = self.offset_pointer(&id, &indices.remove(0));
            } else if left == 0 || self.rng.one_in(3) {
                id = self.chain(class, outer, &id, &std::mem::take(&mut indices).join(" "));
            }
        }
        Some(id)
    }

    pub(super) fn index_below(&mut self, bound: usize) -> Id {
        if let Some(counter) = self.rng.choose(&self.body.small_counters).filter(|_| bound >= 3) {
            return counter;
        }
        let known: Vec<_> = self.body.values.iter().filter(|value| value.1 == Ty::UINT).cloned().collect();
        let value = self.rng.choose(&known).map_or_else(|| self.input(Ty::UINT), |value| value.0);
        let bound = self.integer(Ty::UINT, bound as i64);
        self.value("OpUMod", Ty::UINT, &[&value, &bound])
    }
}
