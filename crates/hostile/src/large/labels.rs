//! The targets of branches, for guests that have no constructs.

use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label {
    Start(u32),
    End(u32),
    Subroutine(u32),
}

#[derive(Default)]
pub struct Labels {
    places: HashMap<Label, usize>,
    /// Each branch's place.
    uses: Vec<(usize, Label)>,
    open: Vec<u32>,
    constructs: u32,
}

impl Labels {
    /// Gives the number of a construct that starts at `place`.
    pub fn open(&mut self, place: usize) -> u32 {
        self.constructs += 1;
        self.open.push(self.constructs);
        self.set(Label::Start(self.constructs), place);
        self.constructs
    }

    pub fn innermost(&self) -> u32 {
        self.open[self.open.len() - 1]
    }

    pub fn depth(&self) -> u32 {
        self.open.len() as u32
    }

    pub fn close(&mut self, place: usize) {
        self.set(Label::End(self.innermost()), place);
        self.open.pop();
    }

    pub fn set(&mut self, label: Label, place: usize) {
        self.places.insert(label, place);
    }

    pub fn refer(&mut self, place: usize, label: Label) {
        self.uses.push((place, label));
    }

    /// The place of each branch, and of its target.
    pub fn branches(&self) -> impl Iterator<Item = (usize, usize)> {
        self.uses.iter().map(|(place, label)| (*place, self.places[label]))
    }
}
