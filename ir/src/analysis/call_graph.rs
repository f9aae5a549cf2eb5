//! Which functions refer to which.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{Func, Module};

/// The functions, with an edge wherever one calls another or names it in an operand.
#[derive(Debug)]
pub struct CallGraph {
    graph: DiGraph<Func, ()>,
    nodes: FxHashMap<Func, NodeIndex>,
    bottom_up: Vec<Func>,
    recursive: FxHashSet<Func>,
}

impl CallGraph {
    /// Builds the graph from the functions' use lists, so without reading their bodies.
    pub fn new(module: &Module) -> CallGraph {
        let count = module.functions().count();
        let mut graph = DiGraph::with_capacity(count, count);
        let mut nodes = FxHashMap::with_capacity_and_hasher(count, FxBuildHasher);
        nodes.extend(module.functions().map(|each| (each, graph.add_node(each))));
        let mut recursive = FxHashSet::default();
        let mut latest_callee = vec![None; nodes.len()];
        for callee in module.functions() {
            for caller in module.users(callee).filter_map(|user| module.function_of(user)) {
                let Some(&from) = nodes.get(&caller) else { continue };
                if latest_callee[from.index()].replace(callee) != Some(callee) {
                    graph.add_edge(from, nodes[&callee], ());
                    if caller == callee {
                        recursive.insert(callee);
                    }
                }
            }
        }
        if graph.edge_count() == 0 {
            return CallGraph { bottom_up: module.functions().collect(), graph, nodes, recursive };
        }
        // Unlike `tarjan_scc`, this does not recurse.
        let components = kosaraju_scc(&graph);
        recursive.extend(components.iter().filter(|component| component.len() > 1).flatten().map(|&node| graph[node]));
        CallGraph { bottom_up: components.iter().flatten().map(|&node| graph[node]).collect(), graph, nodes, recursive }
    }

    /// Every function, each after those that it calls unless it is recursive.
    pub fn bottom_up(&self) -> &[Func] {
        &self.bottom_up
    }

    /// Whether a function can reach itself.
    pub fn is_recursive(&self, function: Func) -> bool {
        self.recursive.contains(&function)
    }

    /// The functions that `function` refers to, once each.
    pub fn callees(&self, function: Func) -> impl Iterator<Item = Func> {
        self.neighbours(function, petgraph::Outgoing)
    }

    /// The functions that refer to `function`, once each.
    pub fn callers(&self, function: Func) -> impl Iterator<Item = Func> {
        self.neighbours(function, petgraph::Incoming)
    }

    fn neighbours(&self, function: Func, direction: petgraph::Direction) -> impl Iterator<Item = Func> {
        let node = self.nodes.get(&function).into_iter();
        node.flat_map(move |&node| self.graph.neighbors_directed(node, direction)).map(|node| self.graph[node])
    }

    /// The roots and every function that they reach, once each.
    pub fn reachable_from(&self, roots: impl IntoIterator<Item = Func>) -> Vec<Func> {
        let mut seen = FxHashSet::default();
        let mut found: Vec<Func> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&function) = found.get(next) {
            found.extend(self.callees(function).filter(|&callee| seen.insert(callee)));
            next += 1;
        }
        found
    }
}
