//! Carries out a [`Packing`] in each of its two stages. It leaves plain code, for the optimizer to clean up.

use spv_opt_ir::analysis::pointers::Path;
use spv_opt_ir::grammar::{Decoration, Op, StorageClass, Version};
use spv_opt_ir::{Editor, Inst, Position, Section, Type, TypeKind, operands};

use super::lanes::{Flattened, QUALIFIERS, ScalarType, Transfer};
use super::packing::{Bin, Fate, LaneId, Packing, Pair, counterpart};
use super::replace_variables;

/// Each lane is kept in a private variable, from which the outputs are filled whenever a vertex is handed over.
pub(super) fn outputs(editor: &mut Editor, packing: &Packing) {
    let side = |pair: usize| &packing.pairs[pair].output;
    let mut listed = Vec::new();
    for bin in &packing.bins {
        let scalar = scalar_type(editor, bin.class.ty);
        let ty = bin_type(editor, bin);
        let output = declare(editor, StorageClass::Output, ty, bin, side);
        let shadows: Vec<Inst> = bin.lanes.iter().map(|id| shadow(editor, side(id.pair), id.lane, scalar)).collect();
        for &exit in &packing.exits {
            let mut code = editor.at(Position::Before(exit));
            let lanes: Vec<Inst> = shadows.iter().map(|&shadow| code.load(shadow)).collect();
            let value = if let [only] = lanes[..] { only } else { code.construct(ty, lanes) };
            code.store(output, value);
        }
        listed.push(output);
        if editor.version() >= Version::V1_4 {
            listed.extend(shadows);
        }
    }
    finish(editor, packing, packing.producer, &listed, side);
}

/// A private variable that gets all that is stored to a lane.
fn shadow(editor: &mut Editor, output: &Flattened, lane: usize, scalar: Type) -> Inst {
    let variable = global(editor, StorageClass::Private, scalar);
    for store in &output.stores {
        if let Some(rest) = output.lanes[lane].path.strip_prefix(&store.path[..])
            && let Some(object) = editor.id_at(store.inst, 1)
        {
            let mut code = editor.at(Position::Before(store.inst));
            let value = if rest.is_empty() { object } else { code.extract(object, rest) };
            code.store(variable, value);
        }
    }
    variable
}

/// Each load is put together from the new inputs and from constants.
pub(super) fn inputs(editor: &mut Editor, packing: &Packing) {
    let side = |pair: usize| &packing.pairs[pair].input;
    let mut variables = Vec::new();
    for bin in &packing.bins {
        let mut ty = bin_type(editor, bin);
        let old = side(bin.lanes[0].pair);
        if old.loads.iter().any(|load| load.vertex.is_some())
            && let Some(TypeKind::Array { length, .. }) = editor.pointee_of(old.variable).map(|it| editor.kind(it))
        {
            ty = editor.intern_type(Op::TypeArray, operands![ty, length]);
        }
        variables.push(declare(editor, StorageClass::Input, ty, bin, side));
    }
    for pair in packing.replaced.iter().map(|&pair| (pair, &packing.pairs[pair])) {
        for load in &pair.1.input.loads {
            let Some(ty) = editor.type_of(load.inst) else { continue };
            let reader = Reader { packing, variables: &variables, index: pair.0, pair: pair.1, load };
            let value = reader.value(editor, ty, &mut load.path.clone());
            editor.replace(load.inst, value);
        }
    }
    finish(editor, packing, packing.consumer, &variables, side);
}

/// One load of an input that is replaced.
struct Reader<'a> {
    packing: &'a Packing,
    /// For each bin.
    variables: &'a [Inst],
    index: usize,
    pair: &'a Pair,
    load: &'a Transfer,
}

impl Reader<'_> {
    /// The part of the old input at `path`. Flattening has bounded its depth.
    fn value(&self, editor: &mut Editor, ty: Type, path: &mut Path) -> Inst {
        if let Some(lane) = self.pair.input.lanes.iter().find(|lane| lane.path == *path) {
            return match counterpart(&self.pair.output, lane).map(|lane| (lane, self.pair.fates[lane])) {
                Some((lane, Fate::Sent)) => self.receive(editor, LaneId { pair: self.index, lane }),
                Some((_, Fate::SameAs(original))) => self.receive(editor, original),
                Some((_, Fate::Constant(bits))) => editor.constant(ty, bits.into()),
                _ => editor.constant(ty, 0),
            };
        }
        let mut constituents = Vec::new();
        for index in 0..editor.constituent_count(ty).unwrap_or(0) {
            path.push(index);
            constituents.extend(editor.constituent_type(ty, index).map(|part| self.value(editor, part, path)));
            path.pop();
        }
        editor.at(Position::Before(self.load.inst)).construct(ty, constituents)
    }

    fn receive(&self, editor: &mut Editor, id: LaneId) -> Inst {
        let mut bins = self.packing.bins.iter().zip(self.variables);
        let found = bins.find_map(|(bin, &input)| Some((bin, input, bin.lanes.iter().position(|&it| it == id)?)));
        let (bin, input, component) = found.expect("each lane that a replaced pair sends is in a bin");
        let mut code = editor.at(Position::Before(self.load.inst));
        let pointer = self.load.vertex.map_or(input, |vertex| code.access_chain(input, &[vertex]));
        let whole = code.load(pointer);
        let value = if bin.lanes.len() == 1 { whole } else { code.extract(whole, &[component as u32]) };
        for each in [whole, value] {
            editor.inherit_precision(input, each);
        }
        value
    }
}

fn scalar_type(editor: &mut Editor, ty: ScalarType) -> Type {
    match ty {
        ScalarType::Float => editor.intern_type(Op::TypeFloat, operands![32u32]),
        ScalarType::Int { signed } => editor.int_type(32, signed),
    }
}

fn bin_type(editor: &mut Editor, bin: &Bin) -> Type {
    let scalar = scalar_type(editor, bin.class.ty);
    if bin.lanes.len() == 1 { scalar } else { editor.vector_type(scalar, bin.lanes.len() as u32) }
}

fn global(editor: &mut Editor, class: StorageClass, ty: Type) -> Inst {
    let pointer = editor.pointer_type(class, ty);
    editor.value(Position::EndOfSection(Section::Globals), Op::Variable, pointer, operands![class])
}

/// The variable of a bin, which is named after those that it replaces.
fn declare<'p>(
    editor: &mut Editor,
    class: StorageClass,
    ty: Type,
    bin: &Bin,
    side: impl Fn(usize) -> &'p Flattened,
) -> Inst {
    let variable = global(editor, class, ty);
    editor.decorate(variable, Decoration::Location, operands![bin.location]);
    let qualifiers = if class == StorageClass::Input { bin.class.of_input } else { bin.class.of_output };
    for (kind, _) in QUALIFIERS.into_iter().zip(qualifiers).filter(|&(_, holds)| holds) {
        editor.decorate(variable, kind, &[]);
    }
    let mut names: Vec<String> = bin.lanes.iter().filter_map(|id| editor.name(side(id.pair).variable)).collect();
    names.retain(|name| !name.is_empty());
    names.dedup();
    if !names.is_empty() {
        editor.set_name(variable, &names.join("_"));
    }
    variable
}

fn finish<'p>(
    editor: &mut Editor,
    packing: &Packing,
    entry_point: Inst,
    new: &[Inst],
    side: impl Fn(usize) -> &'p Flattened,
) {
    for &(pair, location) in &packing.moved {
        editor.undecorate(side(pair).variable, Decoration::Location);
        editor.decorate(side(pair).variable, Decoration::Location, operands![location]);
    }
    let old: Vec<Inst> = packing.replaced.iter().map(|&pair| side(pair).variable).collect();
    replace_variables(editor, entry_point, &old, new);
}
