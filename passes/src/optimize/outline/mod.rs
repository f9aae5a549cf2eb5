//! Outlining: code that a module repeats becomes a function, where that saves bytes. Drivers inline it again.
//!
//! Every [region](regions) is hashed by its shape. The shapes are then taken greedily by what they save, and the
//! constants in which their regions differ become parameters.

mod regions;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_opt_ir::grammar::*;
use spv_opt_ir::{Block, Editor, Func, Inst, Module, Operand, Operands, Position, Section, Type, operands};

use self::regions::{Region, Regions, Token};
use crate::util::values::Insts;
use crate::{Context, Pass, Refusal};

pub(crate) const OUTLINE: Pass =
    Pass::built_in("outline", "Turns repeated code into functions, where that saves bytes", outline).incremental();

/// The words of a call without its arguments, and of a function with its type, without its body and parameters.
const CALL: usize = 4;
const FUNCTION: usize = 13;
/// The words that a parameter adds to a function and its type.
const PARAMETER: usize = 4;
const MAX_PARAMETERS: usize = 16;
/// A smaller gain is not worth a function that each driver has to inline again.
const MIN_SAVED_WORDS: usize = 40;

/// A region, by its root and its size.
#[derive(Clone, Copy)]
struct Site {
    root: Inst,
    members: u8,
}

/// Regions of one shape, which do not overlap.
struct Family {
    regions: Vec<Region>,
    /// For each constant of the shape that differs, the first one that differs in the same way.
    varying: Vec<Option<usize>>,
    saved_words: usize,
}

fn outline(editor: &mut Editor, _: &mut Context) -> Result<(), Refusal> {
    // A function for several places could not say which line of the source it is at.
    let has_lines = editor.section(Section::Markers).next().is_some();
    if has_lines || editor.section(Section::Functions).any(|inst| editor.op(inst) != Op::Function) {
        return Ok(());
    }
    let blocks: Vec<Block> = editor.functions().flat_map(|function| editor.blocks(function)).collect();
    let regions = Regions::new(editor, &editor.info(), &blocks);
    let families = choose(&regions, repeated_shapes(editor, &regions, &blocks));
    // The root of one region may be an input of another.
    let mut results = FxHashMap::default();
    for family in families {
        family.outline(editor, &mut results);
    }
    Ok(())
}

/// The sites of each shape that could save something, in the order of the module.
fn repeated_shapes(module: &Module, regions: &Regions, blocks: &[Block]) -> Vec<Vec<Site>> {
    let mut sites = Vec::new();
    let mut region = Region::default();
    for root in blocks.iter().flat_map(|&block| module.insts(block)) {
        regions.grow(root, &mut region, |region| {
            if region.words > CALL + region.inputs().count() {
                sites.push((region.hash(), Site { root, members: region.members.len() as u8 }));
            }
            true
        });
    }
    let mut counts = FxHashMap::<u64, u32>::default();
    sites.iter().for_each(|&(hash, _)| *counts.entry(hash).or_default() += 1);
    let mut numbers = FxHashMap::default();
    let mut shapes: Vec<Vec<Site>> = Vec::new();
    for (hash, site) in sites.into_iter().filter(|(hash, _)| counts[hash] > 1) {
        let number = *numbers.entry(hash).or_insert(shapes.len());
        shapes.resize_with(shapes.len().max(number + 1), Vec::new);
        shapes[number].push(site);
    }
    shapes
}

/// Lazy greedy choice: what a shape saves only falls as others take its instructions.
fn choose(regions: &Regions, shapes: Vec<Vec<Site>>) -> Vec<Family> {
    let mut taken = FxHashSet::default();
    let bound = |sites: &[Site]| saved_words(&region_at(regions, sites[0]), sites.len(), 0);
    let mut queue: BinaryHeap<_> = shapes.iter().enumerate().map(|(at, sites)| (bound(sites), Reverse(at))).collect();
    let mut families = Vec::new();
    while let Some((MIN_SAVED_WORDS.., Reverse(at))) = queue.pop() {
        let Some(family) = Family::of(regions, &shapes[at], &taken) else { continue };
        if queue.peek().is_some_and(|&(next, _)| next > family.saved_words) {
            queue.push((family.saved_words, Reverse(at)));
        } else {
            taken.extend(family.regions.iter().flat_map(|region| region.members.iter().copied()));
            families.push(family);
        }
    }
    families
}

fn region_at(regions: &Regions, Site { root, members }: Site) -> Region {
    let mut region = Region::default();
    regions.grow(root, &mut region, |region| region.members.len() < members.into());
    region
}

fn saved_words(region: &Region, copies: usize, varying_constants: usize) -> usize {
    let parameters = region.inputs().count() + varying_constants;
    let cost = copies * (CALL + parameters) + region.words + FUNCTION + PARAMETER * parameters;
    if parameters > MAX_PARAMETERS { 0 } else { (copies * region.words).saturating_sub(cost) }
}

impl Family {
    /// None unless it saves enough.
    fn of(all: &Regions, sites: &[Site], taken: &FxHashSet<Inst>) -> Option<Family> {
        let mut regions: Vec<Region> = Vec::new();
        let mut own = FxHashSet::default();
        for &site in sites.iter().filter(|site| !taken.contains(&site.root)) {
            let region = region_at(all, site);
            let is_free = region.members.iter().all(|member| !taken.contains(member) && !own.contains(member));
            if is_free && regions.first().is_none_or(|first| first.tokens == region.tokens) {
                own.extend(region.members.iter().copied());
                regions.push(region);
            }
        }
        let first = regions.first()?;
        let agree = |a: usize, b: usize| regions.iter().all(|region| region.constants[a] == region.constants[b]);
        let varies = |at: usize| regions.iter().any(|region| region.constants[at] != first.constants[at]);
        let leader = |at| (0..=at).filter(|_| varies(at)).find(|&earlier| agree(earlier, at));
        let varying: Vec<Option<usize>> = (0..first.constants.len()).map(leader).collect();
        let distinct = varying.iter().enumerate().filter(|&(at, &leader)| leader == Some(at)).count();
        let saved_words = saved_words(first, regions.len(), distinct);
        (saved_words >= MIN_SAVED_WORDS).then_some(Family { regions, varying, saved_words })
    }

    fn arguments(&self, region: &Region) -> Insts {
        let leaders = (0..self.varying.len()).filter(|&at| self.varying[at] == Some(at));
        region.inputs().chain(leaders.map(|at| region.constants[at])).collect()
    }

    /// `results` has the call that stands for each root so far.
    fn outline(&self, editor: &mut Editor, results: &mut FxHashMap<Inst, Inst>) {
        let function = self.define(editor, results);
        for region in &self.regions {
            let arguments: Insts = self.arguments(region).iter().map(|it| *results.get(it).unwrap_or(it)).collect();
            let root = region.members[0];
            let call = editor.at(Position::Before(root)).call(function, &arguments);
            editor.replace(root, call);
            results.insert(root, call);
            region.members.iter().for_each(|&member| editor.erase(member));
        }
    }

    /// Makes the function from the first region.
    fn define(&self, editor: &mut Editor, results: &FxHashMap<Inst, Inst>) -> Func {
        let model = &self.regions[0];
        let void = editor.intern_type(Op::TypeVoid, &[]);
        let returned = editor.type_of(model.members[0]).unwrap_or(void);
        let types: Vec<Type> = self.arguments(model).iter().filter_map(|&it| editor.type_of(it)).collect();
        let signature: Operands = [returned].iter().chain(&types).map(|&ty| ty.into()).collect();
        let signature = editor.intern_type(Op::TypeFunction, &signature);
        let at = Position::EndOfSection(Section::Functions);
        let function = Func(editor.value(at, Op::Function, returned, operands![FunctionControl::None, signature]));
        let end = Position::EndOfFunction(function);
        let mut parameters = types.iter().map(|&ty| editor.value(end, Op::FunctionParameter, ty, &[]));

        let inputs = model.inputs().map(|input| *results.get(&input).unwrap_or(&input));
        let mut copies: FxHashMap<Inst, Inst> = inputs.zip(parameters.by_ref()).collect();
        let mut constants = model.constants.clone();
        for (at, leader) in self.varying.iter().enumerate() {
            match *leader {
                Some(leader) if leader < at => constants[at] = constants[leader],
                Some(_) => constants[at] = parameters.next().expect("each constant that varies has a parameter"),
                None => {}
            }
        }

        let body = Position::End(editor.add_block(end));
        let mut tokens = model.tokens.iter().rev().filter(|token| !matches!(token, Token::Member(..)));
        for &member in model.members.iter().rev() {
            let mut operands = Operands::from_slice(editor.operands(member));
            for (operand, token) in operands.iter_mut().rev().zip(tokens.by_ref()) {
                let new = match token {
                    Token::Constant(_) => constants.pop(),
                    _ => operand.id().and_then(|id| copies.get(&id).copied()),
                };
                *operand = new.map_or(*operand, Operand::Id);
            }
            copies.insert(member, editor.insert(body, editor.op(member), editor.type_of(member), &operands));
        }
        match returned == void {
            true => editor.at(body).return_void(),
            false => editor.at(body).return_value(copies[&model.members[0]]),
        };
        function
    }
}
