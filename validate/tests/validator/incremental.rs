//! After any edit, checking the changes gives the verdict of checking everything.

use std::panic::catch_unwind;

use spv_opt_ir::grammar::*;
use spv_opt_ir::{Editor, Inst, Module, Names, Operand, Position, Section, Type, operands};
use spv_opt_testkit::random::{self, Rng};
use spv_opt_validate::{Diagnostic, Options, Relax, Target, Validator, validate};

use crate::notation::{self, Case};

/// An editor, and a validator that follows it.
struct Trial {
    editor: Editor,
    validator: Validator,
    options: Options,
    history: Vec<String>,
}

impl Trial {
    fn new(module: Module, options: Options, name: &str) -> Trial {
        let mut editor = Editor::new(module);
        let mut validator = Validator::new(options);
        editor.take_changes();
        validator.check_all(&editor, editor.analyses());
        Trial { editor, validator, options, history: vec![name.into()] }
    }

    /// The first error that the changes bring.
    fn check(&mut self) -> Option<Diagnostic> {
        let changes = self.editor.take_changes();
        let found = self.validator.check_changes(&self.editor, self.editor.analyses(), &changes);
        self.compare(found)
    }

    fn compare(&self, found: Vec<Diagnostic>) -> Option<Diagnostic> {
        let [own, full] =
            [found, validate(&self.editor, &self.options)].map(|all| all.into_iter().find(|it| it.is_error()));
        if let (Some(only), None) | (None, Some(only)) = (&own, &full) {
            let checker = if own.is_some() { "the changes" } else { "everything" };
            let latest = &self.history[self.history.len().saturating_sub(3).max(1)..];
            panic!("{}, after {latest:?}: only checking {checker} finds\n{only}", self.history[0]);
        }
        own
    }

    fn apply(&mut self, edit: &Edit) -> Edit {
        self.history.push(format!("{edit:?}"));
        edit.apply(&mut self.editor)
    }
}

/// A change that can be taken back.
#[derive(Clone, Debug)]
enum Edit {
    Rewrite(Inst, Op, Vec<Operand>),
    Retype(Inst, Type),
    Move(Inst, Position),
    /// With an edit of each function's graph beside it, which changes how a move is checked.
    MoveInNewGraph(Inst, Position),
    Erase(Inst),
    Insert(Position, Op, Option<Type>, Vec<Operand>),
    Version(Version),
}

impl Edit {
    /// Returns the opposite edit.
    fn apply(&self, editor: &mut Editor) -> Edit {
        let opposite = match *self {
            Edit::Rewrite(inst, ..) => Edit::Rewrite(inst, editor.op(inst), editor.operands(inst).to_vec()),
            Edit::Retype(inst, ty) => Edit::Retype(inst, editor.type_of(inst).unwrap_or(ty)),
            Edit::Move(inst, _) => Edit::Move(inst, place_of(editor, inst)),
            Edit::MoveInNewGraph(inst, _) => Edit::MoveInNewGraph(inst, place_of(editor, inst)),
            Edit::Erase(inst) => copy_of(editor, inst, place_of(editor, inst)),
            Edit::Insert(at, op, ty, ref operands) => Edit::Erase(editor.insert(at, op, ty, operands)),
            Edit::Version(_) => Edit::Version(editor.version()),
        };
        match *self {
            Edit::Rewrite(inst, op, ref operands) => editor.rewrite(inst, op, operands),
            Edit::Retype(inst, ty) => editor.set_type(inst, ty),
            Edit::Move(inst, to) => editor.move_to(inst, to),
            Edit::MoveInNewGraph(inst, to) => {
                editor.move_to(inst, to);
                for function in editor.functions().collect::<Vec<_>>() {
                    let block = editor.add_block(Position::EndOfFunction(function));
                    editor.erase(block);
                }
            }
            Edit::Erase(inst) => editor.erase(inst),
            Edit::Insert(..) => {}
            Edit::Version(version) => editor.set_version(version),
        }
        opposite
    }

    fn random(module: &Module, rng: &mut Rng) -> Option<Edit> {
        let all: Vec<Inst> = module.all_insts().filter(|&it| module.section_of(it) != Some(Section::Markers)).collect();
        let inst = rng.choose(&all)?;
        let mut pick = |fits: &dyn Fn(Inst) -> bool| {
            rng.choose(&all.iter().copied().filter(|&other| fits(other)).collect::<Vec<_>>())
        };
        let op = module.op(inst);
        let mut operands = module.operands(inst).to_vec();
        let list = |it: Inst| (module.section_of(it), module.block_of(it).is_some());
        let neighbour = pick(&|other| list(other) == list(inst) && module.op(other) != Op::FunctionParameter)?;
        let ty = pick(&|other| module.op(other).is_type())?;
        let any = pick(&|other| module.has_result(other))?;
        let alike = |def: Inst, other: Inst| match module.type_of(def) {
            None => module.op(other) == module.op(def),
            ty => module.type_of(other) == ty,
        };
        let twins: Vec<_> =
            operands.iter().map(|it| it.id().and_then(|def| pick(&|other| alike(def, other)))).collect();
        let index = rng.below(operands.len());
        Some(match rng.below(12) {
            0 | 1 => Edit::Erase(inst),
            2 if inst != neighbour => Edit::Move(inst, Position::Before(neighbour)),
            3 if inst != neighbour => Edit::MoveInNewGraph(inst, Position::Before(neighbour)),
            4 => copy_of(module, inst, Position::Before(neighbour)),
            5 => Edit::Retype(inst, Type(ty)),
            6 if rng.one_in(3) => Edit::Version(rng.choose(&Version::all().collect::<Vec<_>>())?),
            6 | 7 => {
                let kind = |op: Op| {
                    let info = op.info().filter(|_| !matches!(op, Op::Label | Op::Function | Op::FunctionParameter))?;
                    let kinds: Vec<_> = info.operands().iter().map(|spec| (spec.kind, spec.quantifier)).collect();
                    Some((info.has_result(), info.has_type(), Section::of(op), kinds))
                };
                let near = Op(op.0.wrapping_add(rng.below(7) as u16).wrapping_sub(3));
                (kind(near)? == kind(op)?).then_some(Edit::Rewrite(inst, near, operands))?
            }
            _ => {
                let operand = operands.get_mut(index)?;
                *operand = match *operand {
                    Operand::Id(_) if rng.one_in(4) => any.into(),
                    Operand::Id(_) => twins[index]?.into(),
                    Operand::Word(word) if rng.one_in(2) => Operand::Word(word ^ 1),
                    Operand::Word(_) => Operand::Word(rng.below(13) as u32),
                };
                Edit::Rewrite(inst, op, operands)
            }
        })
    }
}

fn copy_of(module: &Module, inst: Inst, at: Position) -> Edit {
    Edit::Insert(at, module.op(inst), module.type_of(inst), module.operands(inst).to_vec())
}

fn place_of(module: &Module, inst: Inst) -> Position {
    let end = module.block_of(inst).map(Position::End).or(module.function_of(inst).map(Position::EndOfFunction));
    let end = end.or(module.section_of(inst).map(Position::EndOfSection));
    module.next(inst).map(Position::Before).or(end).unwrap()
}

/// Makes random edits, and takes back those that leave the module invalid. Where an edit fixes an invalid module, it
/// is taken back too, which breaks the rule that the module was written for. Returns how often each verdict came.
fn wander(module: &Module, options: Options, name: &str, seed: u64, steps: usize) -> [usize; 2] {
    let mut rng = Rng(seed);
    let mut verdicts = [0; 2];
    let start = || Trial::new(module.clone(), options, name);
    let mut trial = start();
    let starts_valid = trial.check().is_none();
    for _ in 0..steps {
        let Some(edit) = Edit::random(&trial.editor, &mut rng) else { continue };
        if let Edit::Rewrite(inst, ..)
        | Edit::Retype(inst, _)
        | Edit::Move(inst, _)
        | Edit::MoveInNewGraph(inst, _)
        | Edit::Erase(inst) = edit
        {
            trial.history.push(Names::numbers(&trial.editor).show(inst));
        }
        let opposite = trial.apply(&edit);
        let is_valid = trial.check().is_none();
        verdicts[usize::from(is_valid)] += 1;
        if is_valid && starts_valid {
            continue;
        }
        let has_place = !matches!(opposite, Edit::Insert(Position::Before(next), ..) if trial.editor.is_erased(next));
        if has_place {
            trial.apply(&opposite);
        }
        if trial.check().is_none() != starts_valid || matches!(edit, Edit::Erase(_)) {
            trial = start();
        }
    }
    verdicts
}

/// `SPV_OPT_EDITS=2000` makes a longer search.
pub(crate) fn steps() -> usize {
    std::env::var("SPV_OPT_EDITS").map_or(10, |steps| steps.parse().unwrap())
}

#[test]
fn the_verdicts_agree_on_edits_of_every_case() {
    let walk = |(seed, case): (u64, &Case)| {
        let steps = steps() * if ["valid", "exact"].contains(&case.expected.as_str()) { 4 } else { 1 };
        wander(&case.module(), case.options, &case.place, seed, steps)
    };
    // Going on after a panic shows every case that fails.
    let verdicts: Vec<_> = (0..).zip(notation::all()).map(|each| catch_unwind(|| walk(each)).ok()).collect();
    let verdicts: Vec<[usize; 2]> = verdicts.into_iter().collect::<Option<_>>().expect("the verdicts differ");
    let count = |verdict: usize| verdicts.iter().map(|each| each[verdict]).sum::<usize>();
    assert!(count(0) > 1000 && count(1) > 1000, "{} invalid and {} valid", count(0), count(1));
}

#[test]
fn the_verdicts_agree_on_edits_of_random_shaders() {
    let mut options = Options::default();
    options.target = Target::Vulkan1_3;
    for seed in 0..8 {
        let module = Module::assemble(&random::program(seed), Version::V1_3).unwrap();
        let [invalid, valid] = wander(&module, options, &format!("seed {seed}"), seed, 4 * steps());
        assert!(invalid > 0 && valid > 0);
    }
}

#[test]
fn ending_the_relaxation_for_legalization_finds_what_it_hid() {
    let mut hidden = 0;
    for case in notation::all() {
        let mut relaxed = case.options;
        relaxed.relax |= Relax::BEFORE_LEGALIZATION;
        let mut trial = Trial::new(case.module(), relaxed, &case.place);
        let was_valid = trial.check().is_none();
        trial.options = case.options;
        let found = trial.validator.set_relax(case.options.relax, &trial.editor, trial.editor.analyses());
        hidden += usize::from(trial.compare(found).is_some() && was_valid);
    }
    assert!(hidden > 20, "{hidden}");
}

#[test]
fn a_module_that_loses_its_last_entry_point_needs_linkage() {
    let case = Case::new("", "valid | Not %u32 %u32.1");
    let mut trial = Trial::new(case.module(), case.options, "entry point");
    for section in [Section::ExecutionModes, Section::EntryPoints] {
        trial.editor.erase_where(section, |_, _| true);
    }
    assert_eq!(trial.check().map(|error| error.code), Some("requirement"));
}

#[test]
fn an_image_that_comes_from_another_variable_is_checked_where_it_is_used() {
    let case = Case::new(
        "",
        "valid | Name %TileAttachmentQCOM_tex2D.res \"tile\"; %x = Load %tex2D %UniformConstant_tex2D.res;
        ImageQueryLevels %u32 %x",
    );
    let module = case.module();
    let query = module.all_insts().find(|&inst| module.op(inst) == Op::ImageQueryLevels).unwrap();
    let load = module.id_at(query, 0).unwrap();
    let tile = module.all_insts().find(|&inst| module.name(inst).as_deref() == Some("tile")).unwrap();
    let mut trial = Trial::new(module, case.options, "image");
    trial.editor.set_operand(load, 0, tile);
    assert_eq!(trial.check().map(|error| error.code), Some("tile-attachment"));
}

/// What is found after the mistakes that only an edit can make, since reading refuses them.
pub(crate) fn slips() -> Vec<Diagnostic> {
    let case = Case::new(
        "",
        "valid | %x = Not %u32 %u32.1; Not %u32 %x; ExtInst %f32 %glsl Sin %f32.1; %y = Undef %v2f32;
        %f = Function %void None %fn_u32; FunctionParameter %u32; %b: Return; FunctionEnd",
    );
    let module = case.module();
    let find = |op| module.all_insts().find(|&inst| module.op(inst) == op).unwrap();
    let [not, end, constant, parameter, sine] =
        [Op::Not, Op::Return, Op::Constant, Op::FunctionParameter, Op::ExtInst].map(find);
    let ty = module.type_of(not);
    let callee = module.function_of(parameter).unwrap();
    let edits = [
        Edit::Erase(not),
        Edit::Erase(find(Op::TypeVector)),
        Edit::Erase(end),
        Edit::Move(end, Position::Before(not)),
        Edit::MoveInNewGraph(not, Position::Before(end)),
        Edit::Move(constant, Position::Before(not)),
        Edit::Move(parameter, Position::EndOfFunction(callee)),
        Edit::Insert(Position::EndOfSection(Section::Globals), Op::Phi, ty, Vec::new()),
        Edit::Rewrite(not, Op::Not, Vec::new()),
        Edit::Rewrite(constant, Op::Constant, operands![1, 2].to_vec()),
        Edit::Rewrite(sine, Op::ExtInst, operands![constant, Glsl::Sin, constant].to_vec()),
    ];
    let mut found = Vec::new();
    for edit in edits {
        let mut trial = Trial::new(module.clone(), case.options, "slips");
        trial.apply(&edit);
        found.push(trial.check().unwrap_or_else(|| panic!("{edit:?} goes unnoticed")));
        found.extend(validate(&trial.editor, &case.options));
    }
    found
}
