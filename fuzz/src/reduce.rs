//! Shrinks a module for as long as it shows the same fault.

use std::collections::HashSet;
use std::ops::Range;

use spv_opt::ir::grammar::Op;

use crate::listing::{Line, Listing, is_id};

pub(crate) fn reduce(mut listing: Listing, mut shows_fault: impl FnMut(&Listing) -> bool) -> Listing {
    let mut adopt = |listing: &mut Listing, candidate: Option<Listing>| {
        let size = |listing: &Listing| (listing.lines.len() - listing.code_start(), listing.lines.len());
        let candidate = candidate.map(repair).filter(|it| size(it) < size(listing) && shows_fault(it));
        candidate.map(|candidate| *listing = candidate).is_some()
    };
    loop {
        let before = listing.clone();
        let mut length = listing.lines.len() / 2;
        while length > 0 {
            for start in (0..listing.lines.len()).step_by(length).rev() {
                let candidate = without(&listing, start..start + length);
                adopt(&mut listing, candidate);
            }
            length /= 2;
        }
        let mut at = 0;
        while at < listing.lines.len() {
            let has_shrunk = shortcuts(&listing, at).into_iter().any(|candidate| adopt(&mut listing, Some(candidate)));
            at += usize::from(!has_shrunk);
        }
        if listing == before {
            return listing;
        }
    }
}

fn is_structure(line: &Line) -> bool {
    let frames = |op: Op| matches!(op, Op::Label | Op::Function | Op::FunctionParameter | Op::FunctionEnd);
    Op::from_name(&line.op).is_some_and(|op| op.is_terminator() || op.is_merge() || frames(op))
}

/// Takes out the instructions of a range but for control flow. A value that is still used becomes a null constant.
fn without(listing: &Listing, range: Range<usize>) -> Option<Listing> {
    let code_start = listing.code_start();
    let mut lines = Vec::new();
    let is_used = |id: &str, from: usize| listing.lines[from..].iter().any(|line| line.mentions(id));
    let is_pointer = |ty: &str| listing.definition(ty).is_some_and(|it| it.op == "OpTypePointer");
    for (at, line) in listing.lines.iter().enumerate() {
        match (line.result.as_deref(), line.ty()) {
            _ if !range.contains(&at) || is_structure(line) => lines.push(line.clone()),
            (Some(id), ty) if (at < code_start || ty.is_some_and(is_pointer)) && is_used(id, at + 1) => {
                lines.push(line.clone());
            }
            (Some(id), Some(ty)) if is_used(id, code_start) => {
                let first_function = lines.iter().position(|line| line.op == "OpFunction")?;
                lines.insert(first_function, Line::new(Some(id), "OpConstantNull", &[ty]));
            }
            _ => {}
        }
    }
    Some(Listing { lines, ..*listing })
}

/// The ways to do without one line: a function, a construct, a block boundary, or a value in favour of an operand.
fn shortcuts(listing: &Listing, at: usize) -> Vec<Listing> {
    let line = &listing.lines[at];
    let rest = &listing.lines[at + 1..];
    let spliced = |length: usize, new: Option<Line>| {
        let mut listing = listing.clone();
        listing.lines.splice(at..at + length, new);
        listing
    };
    let renamed = |mut listing: Listing, old: &str, new: &str| {
        listing.rename_uses(old, new);
        listing
    };
    match (line.op.as_str(), line.result.as_deref(), rest.first()) {
        ("OpFunction", ..) => {
            rest.iter().position(|it| it.op == "OpFunctionEnd").map(|end| spliced(end + 2, None)).into_iter().collect()
        }
        ("OpSelectionMerge" | "OpLoopMerge", _, Some(branch)) => {
            let targets = line.operands.iter().take(1).chain(&branch.operands).filter(|it| is_id(it));
            targets.map(|target| spliced(2, Some(Line::new(None, "OpBranch", &[target])))).collect()
        }
        ("OpBranch", _, Some(next)) if next.result.as_ref() == line.operands.first() => {
            let above = listing.lines[..at].iter().rfind(|it| it.op == "OpLabel").and_then(|it| it.result.as_ref());
            above.map(|above| renamed(spliced(2, None), &line.operands[0], above)).into_iter().collect()
        }
        (_, Some(id), _) if line.ty().is_some() => {
            let fits = |operand: &&String| listing.definition(operand).is_some_and(|it| it.ty() == line.ty());
            line.operands.iter().filter(fits).map(|operand| renamed(spliced(1, None), id, operand)).collect()
        }
        _ => Vec::new(),
    }
}

/// Drops the blocks that nothing leads to, and the phi entries, names and decorations that have lost their subject.
fn repair(mut listing: Listing) -> Listing {
    let mut targets = HashSet::new();
    let mut edges = HashSet::new();
    let mut block = String::new();
    let mut is_live = true;
    let mut is_first = false;
    listing.lines.retain(|line| {
        match line.op.as_str() {
            "OpFunction" | "OpFunctionEnd" => (is_live, is_first) = (true, true),
            "OpLabel" => {
                block = line.result.clone().unwrap_or_default();
                is_live = std::mem::take(&mut is_first) || targets.contains(&block);
            }
            op if is_live && is_structure(line) => {
                targets.extend(line.operands.iter().cloned());
                edges.extend(
                    line.operands.iter().filter(|_| !op.ends_with("Merge")).map(|to| (block.clone(), to.clone())),
                );
            }
            _ => {}
        }
        is_live
    });
    let defined: HashSet<_> = listing.lines.iter().filter_map(|line| line.result.clone()).collect();
    let is_known = |operand: &String| !is_id(operand) || defined.contains(operand);
    listing.lines.retain_mut(|line| {
        match line.op.as_str() {
            "OpLabel" => block = line.result.clone().unwrap_or_default(),
            "OpEntryPoint" => line.operands.retain(is_known),
            "OpPhi" if !line.operands.is_empty() => {
                let entries = line.operands.split_off(1);
                let has_edge = |entry: &&[String]| edges.contains(&(entry[1].clone(), block.clone()));
                line.operands.extend(entries.chunks_exact(2).filter(has_edge).flatten().cloned());
            }
            op if op.contains("Decorate") || op.ends_with("Name") => return line.operands.iter().all(is_known),
            _ => {}
        }
        true
    });
    listing
}
