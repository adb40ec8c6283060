//! Chains and circles of links.
//!
//! A *node* is a set of streams that no link tells apart. Each link either joins two trees of nodes or
//! closes a circle. One node of each tree stays, and the others are corrected along their way to it.

use super::correction::is_explained;
use super::devices::clocks_of;
use super::{Correction, Devices, Link, Linked, Moved, Placement};
use crate::arith::{difference, saturate, seconds};
use crate::clock::deviation;
use crate::{Error, Options, Result};

#[derive(Debug, Clone, PartialEq)]
enum Node {
    /// By the links whose device it is part of.
    Moving(Vec<bool>),
    /// On the reference clock, or said to be.
    Timeline,
    /// On a clock that nothing links to that, or on a time column's own timeline.
    Apart(String),
}

/// How a node reaches the one that stays.
#[derive(Debug, Clone)]
struct Way {
    /// Each link, and its line in the direction taken.
    steps: Vec<(usize, Correction)>,
    anchor: usize,
}

impl Devices<'_> {
    /// The options that put the recording's streams where these links say, one for each pair of ends.
    pub fn join(self, placement: &Placement, mut links: Vec<Link>) -> Result<Options> {
        let streams = &self.catalog.streams;
        let keys: Vec<_> = (0..streams.len()).map(|stream| self.node(stream)).collect();
        // A node goes by the number of its first stream.
        let first = |key| keys.iter().position(|other| other == key).unwrap_or_default();
        let nodes: Vec<_> = keys.iter().map(first).collect();
        let edges: Vec<_> = self.ends.iter().map(|ends| ends.map(|end| nodes[end])).collect();
        let (mut trees, mut joins) = (nodes.clone(), Vec::new());
        for (link, &[a, b]) in edges.iter().enumerate() {
            let (from, to) = (trees[a], trees[b]);
            if from != to {
                trees.iter_mut().filter(|tree| **tree == from).for_each(|tree| *tree = to);
                joins.push(link);
            }
        }
        for ((link, &[a, _]), members) in links.iter().zip(&edges).zip(&self.members) {
            if let Some(left) = (0..streams.len()).find(|&it| members[it] && trees[it] != trees[a])
            {
                let (sync, stream) = (link.sync.clone(), streams[left].name.clone());
                return Err(Error::SplitDevice { sync, stream });
            }
        }

        let mut ways: Vec<Option<Way>> = vec![None; streams.len()];
        let mut roots: Vec<_> = edges.iter().flatten().copied().collect();
        roots.sort_by_key(|&node| {
            let is_moving = matches!(keys[node], Node::Moving(_));
            (keys[node] != Node::Timeline, is_moving, joins.iter().any(|&it| edges[it][0] == node))
        });
        for root in roots {
            if ways[root].is_none() {
                ways[root] = Some(Way { steps: Vec::new(), anchor: root });
                self.spread(&mut ways, (&joins, &edges), &links, placement);
            }
        }
        for (number, [a, b]) in edges.iter().enumerate().filter(|it| !joins.contains(&it.0)) {
            let ends = [a, b].map(|&node| ways[node].as_ref().map_or(&[][..], |way| &way.steps));
            links[number].closure_ns = Some(closure(&links, number, ends)?);
        }

        let mut moved = std::collections::BTreeMap::new();
        for (stream, &node) in streams.iter().zip(&nodes) {
            let Some(Way { steps, anchor }) = &ways[node] else { continue };
            let Some(&(link, _)) = steps.first() else { continue };
            links[link].moves.push(stream.name.clone());
            let anchor = &streams[*anchor];
            let root = clocks_of(self.catalog, &self.options, anchor).last();
            let way = Moved {
                corrections: steps.iter().map(|step| step.1).collect(),
                anchor: anchor.name.clone(),
                root: root.map(|clock| clock.name.clone()),
                is_offset: self.options.offset.contains_key(&anchor.name),
            };
            moved.insert(stream.name.clone(), way);
        }
        links.iter_mut().for_each(|link| link.moves.sort());
        let linked = Linked { links, moved, shifts: placement.shifts() };
        Ok(Options { linked: Some(linked), ..self.options })
    }

    fn node(&self, index: usize) -> Node {
        let (stream, options) = (&self.catalog.streams[index], &self.options);
        let devices: Vec<_> = self.members.iter().map(|members| members[index]).collect();
        let root = clocks_of(self.catalog, options, stream).last();
        match root {
            _ if devices.contains(&true) => Node::Moving(devices),
            _ if options.assume_synced || options.offset.contains_key(&stream.name) => {
                Node::Timeline
            }
            Some(clock) if clock.is_reference => Node::Timeline,
            Some(clock) => Node::Apart(format!("clock {}", clock.name)),
            None => Node::Apart(format!("stream {}", stream.name)),
        }
    }

    /// Gives a way to each node that the joining links lead to from one that has a way.
    fn spread(
        &self,
        ways: &mut [Option<Way>],
        (joins, edges): (&[usize], &[[usize; 2]]),
        links: &[Link],
        placement: &Placement,
    ) {
        let open_end = |ways: &[Option<Way>], link: usize| {
            let known = usize::from(ways[edges[link][1]].is_some());
            let way = ways[edges[link][known]].clone()?;
            ways[edges[link][1 - known]].is_none().then_some((link, known, way))
        };
        while let Some((link, known, mut way)) = joins.iter().find_map(|&it| open_end(ways, it)) {
            let mut line = if known == 1 { links[link].line } else { links[link].line.inverse() };
            if way.steps.is_empty() {
                way.anchor = self.ends[link][known];
                let errors = [line.sigma_ns, placement.clock_error(way.anchor)];
                let squares = errors.map(|error| i128::from(error).pow(2));
                line.sigma_ns = deviation(squares[0].saturating_add(squares[1]));
            }
            way.steps.insert(0, (link, line));
            ways[edges[link][1 - known]] = Some(way);
        }
    }
}

/// How far a link is from what the ways of its two ends give.
fn closure(links: &[Link], number: usize, mut ends: [&[(usize, Correction)]; 2]) -> Result<i64> {
    // What both ways share says nothing about the circle.
    while let [[a @ .., (one, _)], [b @ .., (other, _)]] = ends
        && one == other
    {
        ends = [a, b];
    }
    let line = &links[number].line;
    let mut variance = line.variance(line.at_ns);
    let mut follow = |mut time: i64, steps: &[(usize, Correction)]| {
        for (_, step) in steps {
            variance = variance.saturating_add(step.variance(time));
            time = saturate(i128::from(time) + step.offset_at(time));
        }
        time
    };
    let through = follow(line.at_ns.saturating_add(line.offset_ns), ends[1]);
    let miss = difference(through, follow(line.at_ns, ends[0]));
    if is_explained(miss, variance) {
        return Ok(saturate(miss));
    }
    let mut circle: Vec<_> = ends.concat().iter().map(|step| step.0).chain([number]).collect();
    circle.sort_unstable();
    let links = circle.iter().map(|&link| links[link].sync.clone()).collect();
    Err(Error::OpenCircle { links, miss: seconds(miss.abs()) })
}
