//! Keeps the resolver from going round in cycles of imports.
//!
//! Such cycles are common, as when each file of a package imports from an index that exports them
//! all. Trying every path through them would take for ever, so each step is taken only once. A step
//! that is reached again gives what it has found so far, which is nothing while it is in progress.
//!
//! A result that relies on such an unfinished step may be incomplete, and must not be cached. To
//! know which results those are, the tracker notes the earliest step that the work has led back to,
//! much as Tarjan's algorithm for strongly connected components does.

use rustc_hash::FxHashMap;

use super::{Alternatives, ModuleScope, ResolvedValue, Resolver};
use crate::index::FileId;

/// An import step is a piece of the resolver's work that may lead back to itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ImportStep<'c> {
    /// Following the import at this index among a file's imports.
    Named(FileId, u32),
    /// Looking for a name in all the sources of a module's wildcard imports.
    Wildcards(ModuleScope, &'c str),
}

/// The tracker knows which steps are open. A step is open while it is in progress, and stays open
/// after that for as long as it is part of a cycle whose first step is in progress.
#[derive(Default)]
pub(super) struct CycleTracker<'c> {
    /// The open steps, in the order in which they began.
    open_steps: Vec<ImportStep<'c>>,
    /// What each open step has found so far.
    partial_results: FxHashMap<ImportStep<'c>, PartialResult<'c>>,
    /// The position in `open_steps` of the earliest step that the present work has led back to.
    cycle_start: Option<usize>,
}

/// A partial result is what an open step gives when it is reached again.
#[derive(Clone)]
struct PartialResult<'c> {
    found: Alternatives<'c>,
    /// The position of the earliest step that the result relies on. For a step that is still in
    /// progress, this is the step's own position.
    cycle_start: usize,
}

impl<'c> Resolver<'c> {
    /// Runs the work of a step. If the step is already open, returns its partial result instead.
    pub(super) fn run_step_once(
        &mut self,
        step: ImportStep<'c>,
        work: impl FnOnce(&mut Self) -> Alternatives<'c>,
    ) -> Alternatives<'c> {
        if let Some(partial) = self.cycles.partial_results.get(&step).cloned() {
            self.cycles.record_cycle(partial.cycle_start);
            return partial.found;
        }

        let position = self.cycles.open_steps.len();
        let (found, cycle_start) = self.detect_cycle(|this| {
            let nothing_yet = PartialResult { found: Vec::new(), cycle_start: position };
            this.cycles.open_steps.push(step);
            this.cycles.partial_results.insert(step, nothing_yet);
            work(this)
        });

        if let Some(cycle_start) = cycle_start {
            // The step is part of a cycle that began earlier, and stays open until that one ends.
            let partial = PartialResult { found: found.clone(), cycle_start };
            self.cycles.partial_results.insert(step, partial);
        } else {
            self.cycles.close_steps_from(position);
        }
        found
    }

    /// Runs some work, and returns its result. If the work led back to a step that began before
    /// it, the position of that step is returned too, and the result may be incomplete.
    pub(super) fn detect_cycle(
        &mut self,
        work: impl FnOnce(&mut Self) -> Alternatives<'c>,
    ) -> (Alternatives<'c>, Option<usize>) {
        let outer_cycle_start = self.cycles.cycle_start.take();
        let earlier_step_count = self.cycles.open_steps.len();

        let found = work(self);

        // A cycle that began within the work has ended with it. One that began earlier concerns
        // the surrounding work as well.
        let cycle_start = self.cycles.cycle_start.filter(|start| *start < earlier_step_count);
        self.cycles.cycle_start = outer_cycle_start;
        if let Some(start) = cycle_start {
            self.cycles.record_cycle(start);
        }
        (found, cycle_start)
    }

    /// Turns an empty result into [`ResolvedValue::Unknown`]. Inside a cycle it stays empty,
    /// because the rest of the cycle may still find something.
    pub(super) fn unknown_if_empty(&self, found: Alternatives<'c>) -> Alternatives<'c> {
        let is_in_cycle = self.cycles.cycle_start.is_some();
        if found.is_empty() && !is_in_cycle { vec![ResolvedValue::Unknown] } else { found }
    }

    /// Runs some work as if no step were open. This is for work whose result is always cached, and
    /// so must not rely on partial results. Such work has to guard against its own recursion.
    pub(super) fn without_open_steps<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer_tracker = std::mem::take(&mut self.cycles);
        let result = work(self);
        self.cycles = outer_tracker;
        result
    }
}

impl CycleTracker<'_> {
    /// Notes that the present work has led back to the open step at a position.
    fn record_cycle(&mut self, position: usize) {
        let earliest = self.cycle_start.map_or(position, |start| start.min(position));
        self.cycle_start = Some(earliest);
    }

    /// Forgets the step at a position, and all the steps that began after it.
    fn close_steps_from(&mut self, position: usize) {
        for step in self.open_steps.drain(position..) {
            self.partial_results.remove(&step);
        }
    }
}
