//! What only some random programs use: each has at most one of these features.

use super::types::Ty;
use super::{Generator, Id, Rng, Variable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Plain,
    /// Views of several types into one buffer.
    UntypedPointers,
    LongVectors,
    CooperativeMatrices,
    /// No structured control flow, and arithmetic on pointers.
    Kernel,
    /// Invocations pass words through a buffer that is `Coherent` or `Volatile`.
    CoherentBuffers,
    /// They do so by the memory operands of the Vulkan memory model.
    MemoryOperands,
}

/// The storage class that stands for an untyped pointer into a storage buffer.
pub(super) const UNTYPED: &str = "Untyped";

impl Dialect {
    /// Half of all programs are plain.
    pub(super) fn of(seed: u64) -> Dialect {
        use Dialect::*;
        let special = [UntypedPointers, LongVectors, CooperativeMatrices, Kernel, CoherentBuffers, MemoryOperands];
        special.get(Rng(seed.rotate_left(32)).below(2 * special.len())).copied().unwrap_or(Plain)
    }

    pub(super) fn capabilities(self) -> &'static [&'static str] {
        match self {
            Dialect::Plain | Dialect::CoherentBuffers => &["Shader"],
            Dialect::UntypedPointers => &["Shader", "UntypedPointersKHR"],
            Dialect::LongVectors => &["Shader", "LongVectorEXT"],
            Dialect::CooperativeMatrices => {
                &["Shader", "CooperativeMatrixKHR", "VulkanMemoryModel", "VulkanMemoryModelDeviceScope"]
            }
            Dialect::Kernel => &["Kernel", "Addresses", "Linkage", "Matrix", "BitInstructions"],
            Dialect::MemoryOperands => &["Shader", "VulkanMemoryModel", "VulkanMemoryModelDeviceScope"],
        }
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Dialect::UntypedPointers => "SPV_KHR_untyped_pointers",
            Dialect::LongVectors => "SPV_EXT_long_vector",
            Dialect::CooperativeMatrices => "SPV_KHR_cooperative_matrix",
            Dialect::Kernel => "SPV_KHR_bit_instructions",
            _ => "SPV_KHR_storage_buffer_storage_class",
        }
    }

    pub(super) fn models(self) -> &'static str {
        match self {
            Dialect::Kernel => "Physical32 OpenCL",
            Dialect::CooperativeMatrices | Dialect::MemoryOperands => "Logical Vulkan",
            _ => "Logical GLSL450",
        }
    }
}

/// The kernel that does what a compute shader does. Its buffers are imported variables.
pub(super) fn as_kernel(shader: &str) -> String {
    const OF_SHADERS: [&str; 7] =
        ["Merge ", " Block", " Offset ", " ArrayStride ", " Binding ", " NoContraction", " RelaxedPrecision"];
    let line = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        ["OpDecorate", buffer, "DescriptorSet", _] => {
            format!("OpDecorate {buffer} LinkageAttributes \"{buffer}\" Import\n")
        }
        [array, "=", "OpTypeRuntimeArray", element] => {
            format!("{array}_length = OpConstant %u32 4096\n{array} = OpTypeArray {element} {array}_length\n")
        }
        _ => line.replace("StorageBuffer", "CrossWorkgroup").replace("GLCompute", "Kernel") + "\n",
    };
    shader.lines().filter(|line| !OF_SHADERS.iter().any(|word| line.contains(word))).map(line).collect()
}

impl Generator {
    /// The length of a vector.
    pub(super) fn lanes(&mut self) -> usize {
        2 + self.rng.below(if self.dialect == Dialect::LongVectors { 7 } else { 3 })
    }

    fn untyped_pointer(&mut self) -> Id {
        if !self.declared.contains("%untyped") {
            self.annotations += "OpDecorate %untyped ArrayStride 4\n";
        }
        self.declare("%untyped".into(), "OpTypeUntypedPointerKHR StorageBuffer".into())
    }

    pub(super) fn untyped_chain(&mut self, op: &str, base_type: Ty, base: &str, indices: &str) -> Id {
        let id = self.id();
        let pointer = self.untyped_pointer();
        let base_type = self.ty(base_type);
        self.line(format!("{id} = {op} {pointer} {base_type} {base} {indices}"));
        id
    }

    /// Makes the invocation's four words of a buffer writable, as values of several types that overlap.
    pub(super) fn reach_untyped_memory(&mut self) {
        let pointer = self.untyped_pointer();
        if !self.declared.contains("%bytes") {
            let block = self.ty(Ty::Block(false));
            self.annotations += "OpDecorate %bytes DescriptorSet 0\nOpDecorate %bytes Binding 8\n";
            self.declare("%bytes".into(), format!("OpUntypedVariableKHR {pointer} StorageBuffer {block}"));
            self.interface.push("%bytes".into());
        }
        let [zero, four] = [0, 4].map(|number| self.integer(Ty::UINT, number));
        let invocation = self.value("OpLoad", Ty::UINT, &["%index"]);
        let first = self.value("OpIMul", Ty::UINT, &[&invocation, &four]);
        let start =
            self.untyped_chain("OpUntypedAccessChainKHR", Ty::Block(false), "%bytes", &format!("{zero} {first}"));
        for _ in 0..4 {
            let lanes = self.pick(&[1, 1, 2, 4]);
            let ty = self.pick(&[Ty::UINT, Ty::INT]).with_lanes(lanes);
            let words = (lanes * self.rng.below(4 / lanes)) as i64;
            let offset =
                if lanes == 1 && self.rng.one_in(3) { self.index_below(4) } else { self.integer(Ty::UINT, words) };
            let id = match self.rng.below(3) {
                0 if self.has_variable_pointers => {
                    self.untyped_chain("OpUntypedPtrAccessChainKHR", Ty::UINT, &start, &offset)
                }
                1 => self.untyped_chain("OpUntypedAccessChainKHR", Ty::UINT.with_lanes(4), &start, &offset),
                _ => {
                    let index = self.value("OpIAdd", Ty::UINT, &[&first, &offset]);
                    self.untyped_chain(
                        "OpUntypedAccessChainKHR",
                        Ty::Block(false),
                        "%bytes",
                        &format!("{zero} {index}"),
                    )
                }
            };
            self.body.writable.push(Variable { id, ty, class: UNTYPED });
        }
    }

    /// An element of a local array of words, reached as the compilers of kernels reach it.
    pub(super) fn offset_pointer(&mut self, array: &str, index: &str) -> Id {
        let word = self.pointer("Function", Ty::UINT);
        let [two, four] = [2, 4].map(|number| self.integer(Ty::UINT, number));
        let step = self.pick(&["OpPtrAccessChain", "OpInBoundsPtrAccessChain"]);
        let known = self.body.values.len();
        let element = match self.rng.below(4) {
            0 => {
                let first = self.pointer_value("OpBitcast", &word, array);
                self.pointer_value(step, &word, &format!("{first} {index}"))
            }
            1 => {
                let last = self.chain("Function", Ty::UINT, array, &two);
                let back = self.value("OpISub", Ty::UINT, &[index, &two]);
                self.pointer_value(step, &word, &format!("{last} {back}"))
            }
            2 => {
                let byte = self.pointer("Function", Ty::BYTE);
                let first = self.pointer_value("OpBitcast", &byte, array);
                let offset = self.value("OpIMul", Ty::UINT, &[index, &four]);
                let moved = self.pointer_value(step, &byte, &format!("{first} {offset}"));
                self.pointer_value("OpBitcast", &word, &moved)
            }
            _ => {
                let address = self.value("OpConvertPtrToU", Ty::UINT, &[array]);
                let offset = self.value("OpIMul", Ty::UINT, &[index, &four]);
                let moved = self.value("OpIAdd", Ty::UINT, &[&address, &offset]);
                self.pointer_value("OpConvertUToPtr", &word, &moved)
            }
        };
        // An address differs from one module to the next.
        self.body.values.truncate(known);
        element
    }

    fn pointer_value(&mut self, op: &str, pointer_type: &str, operands: &str) -> Id {
        let id = self.id();
        self.line(format!("{id} = {op} {pointer_type} {operands}"));
        id
    }

    /// Twice, each invocation writes its own word of a buffer, and after a barrier reads that of its neighbour.
    pub(super) fn coherent_exchange(&mut self) {
        let [zero, one, workgroup] = [0, 1, 2].map(|number| self.integer(Ty::UINT, number));
        let has_operands = self.dialect == Dialect::MemoryOperands;
        if !self.declared.contains("%mail") {
            let decoration = if has_operands { "Restrict" } else { self.pick(&["Coherent", "Coherent", "Volatile"]) };
            for decoration in ["DescriptorSet 0", "Binding 9", decoration] {
                self.annotations += &format!("OpDecorate %mail {decoration}\n");
            }
            self.global("%mail", Ty::Block(false), "StorageBuffer", "");
        }
        let [available, visible] = ["Available", "Visible"].map(|made| {
            if has_operands { format!("MakePointer{made}|NonPrivatePointer {workgroup}") } else { String::new() }
        });
        let semantics = self.integer(Ty::UINT, 0x48);
        let barrier = format!("OpControlBarrier {workgroup} {workgroup} {semantics}");
        let invocation = self.value("OpLoad", Ty::UINT, &["%index"]);
        let neighbour = self.value("OpBitwiseXor", Ty::UINT, &[&invocation, &one]);
        let [ours, theirs] = [invocation, neighbour]
            .map(|index| self.chain("StorageBuffer", Ty::UINT, "%mail", &format!("{zero} {index}")));
        for _ in 0..2 {
            let value = self.expression(Ty::UINT, 1);
            self.line(format!("OpStore {ours} {value} {available}\n{barrier}"));
            let received = self.value("OpLoad", Ty::UINT, &[&theirs, &visible]);
            self.line(&barrier);
            self.observe(&received, Ty::UINT);
        }
    }

    /// A cooperative matrix from the input buffer.
    pub(super) fn load_tile(&mut self, ty: Ty) -> Id {
        let offset = 16 * self.rng.below(2) as i64;
        let [offset, row_major, stride] = [offset, 0, 16].map(|number| self.integer(Ty::UINT, number));
        let pointer = self.element(false, Ty::UINT, &offset);
        self.value("OpCooperativeMatrixLoadKHR", ty, &[&pointer, &row_major, &stride])
    }

    /// It goes behind the scalars of all invocations, and one of its components among them.
    pub(super) fn observe_tile(&mut self, tile: &str) {
        let offset = 1024 + 256 * self.rng.below(16) as i64;
        let [offset, row_major, stride] = [offset, 0, 16].map(|number| self.integer(Ty::UINT, number));
        let pointer = self.element(true, Ty::UINT, &offset);
        self.line(format!("OpCooperativeMatrixStoreKHR {pointer} {tile} {row_major} {stride}"));
        let component = self.value("OpCompositeExtract", Ty::UINT, &[tile, "1"]);
        self.observe(&component, Ty::UINT);
    }

    pub(super) fn tile_arithmetic(&mut self, depth: usize) -> Id {
        let ty = Ty::ACCUMULATOR;
        let [a, b] = self.pair(ty, depth);
        let word = self.expression(Ty::UINT, depth);
        match self.rng.below(8) {
            0 => self.value("OpCompositeConstruct", ty, &[&word]),
            1 => self.value("OpMatrixTimesScalar", ty, &[&a, &word]),
            2 => {
                let index = self.pick(&["0", "1"]);
                self.value("OpCompositeInsert", ty, &[&word, &a, index])
            }
            3 => {
                let [left, right] = [0, 1].map(|purpose| self.load_tile(Ty::Tile { purpose }));
                self.value("OpCooperativeMatrixMulAddKHR", ty, &[&left, &right, &a])
            }
            4 => self.value("OpSNegate", ty, &[&a]),
            _ => {
                let op = self.pick(&["OpIAdd", "OpISub", "OpIMul"]);
                self.value(op, ty, &[&a, &b])
            }
        }
    }
}
