//! Decides which modules each one builds on. The more these are, the smaller the pack and the slower a single read.
//!
//! None of this is a part of the format.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::parse::Parsed;
use crate::limits::*;

/// How many of the modules that have a feature are remembered.
const MAX_HOLDERS: usize = 16;
/// How many parents are compared in full.
const MAX_CANDIDATES: usize = 24;

/// How many words something may have: a share of the pack, but within bounds.
struct Budget {
    divisor: usize,
    least: usize,
    most: usize,
}

/// The trunk, which is decoded once when a pack is first read.
const TRUNK: Budget = Budget { divisor: 25, least: 8 << 10, most: 64 << 10 };
/// The further ancestors of a module, which are decoded whenever it is read.
const BRANCH: Budget = Budget { divisor: 100, least: 4 << 10, most: 16 << 10 };
/// Those of a large module, as long as they are at most twice as large as it is.
const FAMILY: Budget = Budget { divisor: 12, least: 16 << 10, most: MAX_INHERITED_WORDS };

impl Budget {
    fn words(&self, total: usize) -> usize {
        (total / self.divisor).clamp(self.least, self.most)
    }
}

pub(super) struct Plan {
    pub trunk: Vec<usize>,
    pub parents: Vec<Option<usize>>,
    pub weight_bits: u8,
}

pub(super) fn plan(modules: &[Parsed], step: &mut impl FnMut()) -> Plan {
    let total: usize = modules.iter().map(|module| module.words.len()).sum();
    let (trunk, covered) = choose_trunk(modules, TRUNK.words(total));
    trunk.iter().for_each(|_| step());

    let nodes = vec![Node::default(); modules.len()];
    let mut tree = Tree { modules, total, nodes, holders: FxHashMap::default() };
    let in_trunk: FxHashSet<usize> = trunk.iter().copied().collect();
    let mut rest: Vec<usize> = (0..modules.len()).filter(|module| !in_trunk.contains(module)).collect();
    // It costs less to leave instructions out than to add some.
    rest.sort_by_key(|&module| Reverse(modules[module].words.len()));
    for module in rest {
        let features = modules[module].features.iter().copied().filter(|feature| !covered.contains(feature));
        tree.attach(module, features.collect());
        step();
    }
    let trunk_words: usize = trunk.iter().map(|&module| modules[module].words.len()).sum();
    let weight_bits = weight_bits(tree.nodes.iter().map(|node| trunk_words + node.words).collect());
    Plan { trunk, parents: tree.nodes.into_iter().map(|node| node.parent).collect(), weight_bits }
}

/// Enough weights for the longest line of modules, unless it is far longer than most: each read has to copy them.
fn weight_bits(mut words_of_lines: Vec<usize>) -> u8 {
    words_of_lines.sort_unstable();
    let longest = words_of_lines.last().copied().unwrap_or(0);
    let median = words_of_lines.get(words_of_lines.len() / 2).copied().unwrap_or(0);
    let bits = longest.min(8 * median).max(1).ilog2() as u8 + 2;
    bits.clamp(*WEIGHT_BITS.start(), *WEIGHT_BITS.end())
}

/// Picks the modules that bring the others the most features for their size. Also returns those features.
fn choose_trunk(modules: &[Parsed], mut room: usize) -> (Vec<usize>, FxHashSet<u32>) {
    let mut counts: FxHashMap<u32, u64> = FxHashMap::default();
    modules.iter().flat_map(|module| &module.features).for_each(|&feature| *counts.entry(feature).or_default() += 1);
    let worth = |module: usize, covered: &FxHashSet<u32>| {
        let fresh = modules[module].features.iter().filter(|feature| !covered.contains(feature));
        let shared: u64 = fresh.map(|feature| (256 * (counts[feature] - 1)).isqrt()).sum();
        (shared << 10) / modules[module].words.len() as u64
    };
    let mut trunk = Vec::new();
    let mut covered = FxHashSet::default();
    let mut queue: BinaryHeap<_> =
        (0..modules.len()).map(|module| (worth(module, &covered), Reverse(module))).collect();
    // A module's worth only falls, so it is enough to update the best one.
    while let Some((earlier, Reverse(module))) = queue.pop() {
        let Some(left) = room.checked_sub(modules[module].words.len()) else { continue };
        match worth(module, &covered) {
            0 => {}
            now if now < earlier => queue.push((now, Reverse(module))),
            _ => {
                room = left;
                covered.extend(&modules[module].features);
                trunk.push(module);
            }
        }
    }
    (trunk, covered)
}

/// The modules after the trunk.
struct Tree<'a> {
    modules: &'a [Parsed],
    /// The words of the whole pack.
    total: usize,
    nodes: Vec<Node>,
    /// The last modules that have brought a feature to their branch.
    holders: FxHashMap<u32, Vec<usize>>,
}

#[derive(Clone, Default)]
struct Node {
    parent: Option<usize>,
    /// With its ancestors.
    words: usize,
    ancestors: usize,
    /// Its features that neither the trunk nor an ancestor has.
    fresh: Vec<u32>,
}

impl Tree<'_> {
    /// Puts a module under the parent whose branch has most of its features.
    fn attach(&mut self, module: usize, mut features: Vec<u32>) {
        let own_words = self.modules[module].words.len();
        let mut shared: FxHashMap<usize, usize> = FxHashMap::default();
        let holders = features.iter().filter_map(|feature| self.holders.get(feature)).flatten();
        holders.for_each(|&holder| *shared.entry(holder).or_default() += 1);
        let mut candidates: Vec<usize> =
            shared.keys().copied().filter(|&each| self.has_room(each, own_words)).collect();
        candidates.sort_by_key(|candidate| (Reverse(shared[candidate]), *candidate));
        candidates.truncate(MAX_CANDIDATES);
        let merit = |&candidate: &usize| {
            let features: usize = self.branch(Some(candidate)).filter_map(|each| shared.get(&each)).sum();
            (features, Reverse(self.nodes[candidate].words), candidate)
        };
        let parent = candidates.into_iter().max_by_key(merit);

        for ancestor in self.branch(parent) {
            features.retain(|feature| self.nodes[ancestor].fresh.binary_search(feature).is_err());
        }
        for &feature in &features {
            let holders = self.holders.entry(feature).or_default();
            if holders.len() == MAX_HOLDERS {
                holders.remove(0);
            }
            holders.push(module);
        }
        let words = own_words + parent.map_or(0, |parent| self.nodes[parent].words);
        self.nodes[module] = Node { parent, words, ancestors: self.branch(parent).count(), fresh: features };
    }

    fn has_room(&self, parent: usize, words: usize) -> bool {
        let most = FAMILY.words(self.total).min(2 * words).max(BRANCH.words(self.total));
        self.nodes[parent].words <= most && self.nodes[parent].ancestors < MAX_ANCESTORS
    }

    /// A module and its ancestors.
    fn branch(&self, module: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(module, |&module| self.nodes[module].parent)
    }
}
