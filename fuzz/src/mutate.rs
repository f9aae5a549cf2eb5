//! Changes to an input: blind ones to its bytes, and ones to its instructions that often leave it valid.

use spv_opt::ir::grammar::Op;
use spv_opt_testkit::random::Rng;

use crate::listing::{Line, Listing, is_id};

const EDGES: [u32; 14] = [0, 1, 2, 3, 4, 8, 16, 31, 32, 64, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX];
const DECORATIONS: [&str; 10] = [
    "RelaxedPrecision",
    "NoContraction",
    "Volatile",
    "Coherent",
    "Aliased",
    "Invariant",
    "NonWritable",
    "NonUniform",
    "NoSignedWrap",
    "Block",
];
const FRAGMENTS: [&str; 16] = [
    "\"",
    "\\",
    "%",
    "!",
    "=",
    ";",
    "|",
    "\n",
    "-",
    "0x",
    "1e999",
    "0x1p-2000",
    "99999999999999999999",
    "é",
    "\0",
    ".",
];

/// Works on whole words, most of the time.
pub(crate) fn binary(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let at = 4 * rng.below(bytes.len() / 4);
    let Some(&old) = bytes[at..].first_chunk() else { return };
    let old = u32::from_le_bytes(old);
    let edge = EDGES[rng.below(EDGES.len())];
    let new = match rng.below(24) {
        0 => return bytes.truncate(at + rng.below(4)),
        1 => return drop(bytes.drain(at..at + 4)),
        2 => return drop(bytes.splice(at..at, edge.to_le_bytes())),
        3 => return bytes.chunks_mut(4).for_each(<[u8]>::reverse),
        4 => old.wrapping_add(1 << 16),
        5..=7 => edge,
        8..=10 => old ^ 1 << rng.below(32),
        11..=13 => old & 0xffff_0000 | rng.choose(&Op::all().collect::<Vec<_>>()).map_or(0, |op| op.0.into()),
        14..=18 => old.wrapping_add(rng.below(9) as u32).wrapping_sub(4),
        _ => rng.below(200) as u32,
    };
    bytes[at..at + 4].copy_from_slice(&new.to_le_bytes());
}

pub(crate) fn text(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let [at, from] = [(); 2].map(|()| rng.below(bytes.len()));
    let piece = |start: usize, length| start..bytes.len().min(start + length);
    let gap = piece(at, rng.below(4));
    let source = piece(from, rng.below(40));
    let filling = match rng.below(4) {
        0 => Vec::new(),
        1 => vec![rng.bits() as u8],
        2 => bytes[source].to_vec(),
        _ => FRAGMENTS[rng.below(FRAGMENTS.len())].into(),
    };
    bytes.splice(gap, filling);
}

/// Makes an operand refer to any earlier result, or now and then to a later one, whatever its kind.
pub(crate) fn miswire(rng: &mut Rng, listing: &mut Listing) {
    let at = rng.below(listing.lines.len());
    let candidates = if rng.one_in(8) { listing.lines.len() } else { at };
    let Some(result) = listing.lines.get(rng.below(candidates)).and_then(|line| line.result.clone()) else { return };
    let operands = &mut listing.lines[at].operands;
    let slot = rng.below(operands.len());
    if let Some(operand) = operands.get_mut(slot)
        && is_id(operand)
    {
        *operand = result;
    }
}

/// One change, if the line that it falls on allows it. Foreign opcodes and operands come from `donor`.
pub(crate) fn instruction(rng: &mut Rng, listing: &mut Listing, donor: &Listing) -> Option<()> {
    if rng.one_in(4) {
        return block(rng, listing);
    }
    let first = if rng.one_in(3) { 0 } else { listing.code_start() };
    let at = first + rng.below(listing.lines.len() - first);
    let line = listing.lines.get(at)?.clone();
    let slot = rng.below(line.operands.len());
    let fresh = format!("%new{}", rng.bits() as u32);
    let alike = |rng: &mut Rng, keep: &dyn Fn(&Line) -> bool| {
        rng.choose(&listing.lines.iter().chain(&donor.lines).filter(|other| keep(other)).collect::<Vec<_>>()).cloned()
    };
    match rng.below(20) {
        0 | 1 => _ = listing.lines.remove(at),
        2 => {
            let to = (at + rng.below(16)).saturating_sub(8).min(listing.lines.len() - 1);
            listing.lines.remove(at);
            listing.lines.insert(to, line);
        }
        3 | 4 => {
            let to = (at + rng.below(32)).min(listing.lines.len());
            listing.lines.insert(to, Line { result: line.result.as_ref().map(|_| fresh), ..line });
        }
        5 | 6 => {
            let class = Op::from_name(&line.op)?.class();
            let kin: Vec<_> = Op::all().filter(|op| op.class() == class).collect();
            listing.lines[at].op = rng.choose(&kin)?.to_string();
        }
        7 => {
            let mut graft =
                if rng.one_in(2) { alike(rng, &|other| other.op == line.op) } else { alike(rng, &|_| true) }?;
            for operand in graft.operands.iter_mut().filter(|operand| is_id(operand)) {
                *operand = stand_in(rng, listing, at, donor.definition(operand))?;
            }
            listing.lines.insert(at, Line { result: graft.result.as_ref().map(|_| fresh), ..graft });
        }
        8 | 9 if line.op == "OpDecorate" => {
            let target = line.operands.first()?;
            let old = at..at + rng.below(2);
            let group = Line::new(Some(&fresh), "OpDecorationGroup", &[]);
            let applied = Line::new(None, "OpGroupDecorate", &[&fresh, target]);
            let mut decoration = alike(rng, &|other| other.op == line.op).filter(|_| rng.one_in(2)).unwrap_or(line);
            *decoration.operands.first_mut()? = fresh;
            listing.lines.splice(old, [decoration, group, applied]);
        }
        8 => {
            let decoration = Line::new(None, "OpDecorate", &[&line.result?, rng.choose(&DECORATIONS)?]);
            listing.lines.insert(listing.globals_start(), decoration);
        }
        9 => {
            let old = line.result.as_deref()?;
            let ty = line.ty()?;
            listing.lines[at].result = Some(fresh.clone());
            let stand_in = match rng.one_in(4) {
                true => Line::new(Some(old), "OpUndef", &[ty]),
                false => Line::new(Some(old), "OpCopyObject", &[ty, &fresh]),
            };
            listing.lines.insert(at + 1, stand_in);
        }
        10 => match rng.below(4) {
            0 => listing.minor_version = rng.below(7) as u8,
            1 => _ = listing.lines[at].operands.pop(),
            2 => listing.lines[at].operands.push(line.operands.get(slot)?.clone()),
            _ if line.op.starts_with("OpBranch") => {
                listing.lines[at] = Line::new(None, rng.choose(&["OpReturn", "OpKill", "OpUnreachable"])?, &[]);
            }
            _ => listing.lines[at].operands.reverse(),
        },
        _ => {
            let old = line.operands.get(slot)?;
            listing.lines[at].operands[slot] = match old {
                _ if is_id(old) => stand_in(rng, listing, at, listing.definition(old))?,
                _ if old.parse::<f64>().is_ok() && !rng.one_in(4) => rng.choose(&EDGES)?.to_string(),
                _ => alike(rng, &|other| other.op == line.op)?.operands.get(slot)?.clone(),
            };
        }
    }
    Some(())
}

/// A change of shape at the start of some block.
fn block(rng: &mut Rng, listing: &mut Listing) -> Option<()> {
    let labels: Vec<_> = (1..listing.lines.len()).filter(|&at| listing.lines[at].op == "OpLabel").collect();
    let at = rng.choose(&labels)?;
    let label = listing.lines[at].result.clone()?;
    let fresh = format!("%new{}", rng.bits() as u32);
    let above = listing.lines[..at].iter().rfind(|line| line.op == "OpLabel")?.result.clone()?;
    let before = listing.lines[at - 1].clone();
    let after = listing.lines.get(at + 1)?.clone();
    let phis = listing.lines[at + 1..].iter().take_while(|line| line.op == "OpPhi").count();
    match rng.below(6) {
        0 => {
            for phi in &mut listing.lines[at + 1..][..phis] {
                let value = phi.operands.get(1)?.clone();
                phi.operands.extend([value, fresh.clone()]);
            }
            listing
                .lines
                .splice(at..at, [Line::new(Some(&fresh), "OpLabel", &[]), Line::new(None, "OpBranch", &[&label])]);
        }
        // A short move of a merge block or continue target can leave a construct valid.
        1 => {
            let other = stand_in(rng, listing, at.saturating_sub(48), Some(&listing.lines[at]))?;
            let declaration =
                listing.lines.iter_mut().find(|line| line.op.ends_with("Merge") && line.mentions(&label))?;
            *declaration.operands.iter_mut().find(|operand| **operand == label)? = other;
        }
        2 if after.op == "OpBranch" => {
            listing.lines.drain(at..at + 2);
            let entries = listing.lines.iter_mut().filter(|line| line.op == "OpPhi").flat_map(|phi| &mut phi.operands);
            entries.filter(|operand| **operand == label).for_each(|operand| operand.clone_from(&above));
            listing.rename_uses(&label, after.operands.first()?);
        }
        _ if before.op == "OpBranch" && before.mentions(&label) => {
            listing.lines.drain(at - 1..=at);
            listing.rename_uses(&label, &above);
            // A merge instruction has to stay before the branch.
            if listing.lines[at - 2].op == "OpLoopMerge" {
                let end = at + listing.lines[at - 1..].iter().position(|line| line.op.starts_with("OpBranch"))? - 1;
                listing.lines[at - 2..end].rotate_left(1);
            }
        }
        _ => return None,
    }
    Some(())
}

/// An id near `at`, and most of the time of the kind that `model` defines.
fn stand_in(rng: &mut Rng, listing: &Listing, at: usize, model: Option<&Line>) -> Option<String> {
    let model = model.filter(|_| !rng.one_in(8));
    let fits = |line: &&Line| match model {
        Some(model) if model.ty().is_some() => line.ty() == model.ty(),
        Some(model) if model.op.starts_with("OpType") => line.op.starts_with("OpType"),
        Some(model) => line.op == model.op,
        None => line.result.is_some(),
    };
    let reach = if model.is_some_and(|model| model.op == "OpLabel") { at + 64 } else { at };
    let earlier = listing.lines.iter().take(reach).rev();
    let nearest = if rng.one_in(2) { 6 } else { usize::MAX };
    rng.choose(&earlier.filter(fits).take(nearest).collect::<Vec<_>>())?.result.clone()
}
