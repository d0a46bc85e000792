//! Imports may run in circles, as when each file of a package imports from an index that exports
//! them all. Trying every path through such a knot would take for ever, so each step is taken once.

use rustc_hash::FxHashMap;

use super::{Meaning, Place, Resolver, Thing};
use crate::index::FileId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step<'c> {
    Import(FileId, u32),
    /// Looking for a name in all that a module imports every name of.
    Wildcards(Place, &'c str),
}

/// The steps that are being taken, and those that have led back to one of them.
#[derive(Default)]
pub struct Trail<'c> {
    steps: Vec<Step<'c>>,
    /// What each has found so far, and the first place on the trail that it has led back to.
    findings: FxHashMap<Step<'c>, (Meaning<'c>, usize)>,
    /// The first place that the present work has led back to.
    knot: Option<usize>,
}

impl<'c> Resolver<'c> {
    /// A step that leads back to itself adds nothing.
    pub(super) fn once(
        &mut self,
        step: Step<'c>,
        work: impl FnOnce(&mut Self) -> Meaning<'c>,
    ) -> Meaning<'c> {
        if let Some((meaning, place)) = self.trail.findings.get(&step).cloned() {
            self.trail.lead_back_to(place);
            return meaning;
        }
        let place = self.trail.steps.len();
        let (meaning, knot) = self.noting_knots(|this| {
            this.trail.steps.push(step);
            this.trail.findings.insert(step, (Vec::new(), place));
            work(this)
        });
        match knot {
            Some(knot) => drop(self.trail.findings.insert(step, (meaning.clone(), knot))),
            None => self.trail.cut_back_to(place),
        }
        meaning
    }

    /// With the place of a step that was begun before the work, if that led back to one. Its
    /// outcome is then not final.
    pub(super) fn noting_knots(
        &mut self,
        work: impl FnOnce(&mut Self) -> Meaning<'c>,
    ) -> (Meaning<'c>, Option<usize>) {
        let (outer, length) = (self.trail.knot.take(), self.trail.steps.len());
        let meaning = work(self);
        let knot = std::mem::replace(&mut self.trail.knot, outer).filter(|knot| *knot < length);
        knot.into_iter().for_each(|knot| self.trail.lead_back_to(knot));
        (meaning, knot)
    }

    /// Finding nothing means not knowing, unless the rest of a knot is still to be looked at.
    pub(super) fn or_unknown(&self, found: Meaning<'c>) -> Meaning<'c> {
        if found.is_empty() && self.trail.knot.is_none() { vec![Thing::Unknown] } else { found }
    }

    /// For work whose result is kept whatever steps are open, and that guards its own cycles.
    pub(super) fn afresh<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let trail = std::mem::take(&mut self.trail);
        let outcome = work(self);
        self.trail = trail;
        outcome
    }
}

impl Trail<'_> {
    fn lead_back_to(&mut self, place: usize) {
        self.knot = Some(self.knot.map_or(place, |knot| knot.min(place)));
    }

    fn cut_back_to(&mut self, length: usize) {
        for step in self.steps.drain(length..) {
            self.findings.remove(&step);
        }
    }
}
