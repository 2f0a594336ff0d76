//! The hardware's stack of reconvergence and return addresses, followed at translation time.

use hashbrown::HashMap;
use shaderd_guest::Failure;

const MAX_DEPTH: u32 = 256;

/// Which instruction pops an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Sync,
    Break,
    Continue,
    Return,
    Exit,
    LongJump,
}

/// Equal stacks have equal ids. That of the empty one is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Stack(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub token: Token,
    pub target: u32,
    pub below: Stack,
    depth: u32,
}

#[derive(Default)]
pub(super) struct Stacks {
    entries: Vec<Entry>,
    ids: HashMap<Entry, u32>,
}

impl Stacks {
    pub fn push(&mut self, below: Stack, token: Token, target: u32) -> Result<Stack, Failure> {
        let depth = self.top(below).map_or(1, |entry| entry.depth + 1);
        if depth > MAX_DEPTH {
            return Err(Failure::limit(format!(
                "calls and branches nest more than {MAX_DEPTH} deep"
            )));
        }
        let entry = Entry { token, target, below, depth };
        let id = *self.ids.entry(entry).or_insert_with(|| {
            self.entries.push(entry);
            self.entries.len() as u32
        });
        Ok(Stack(id))
    }

    pub fn top(&self, stack: Stack) -> Option<Entry> {
        stack.0.checked_sub(1).map(|id| self.entries[id as usize])
    }

    /// The topmost entry of a kind. Popping it drops those above it too.
    pub fn find(&self, stack: Stack, token: Token) -> Option<Entry> {
        std::iter::successors(self.top(stack), |entry| self.top(entry.below))
            .find(|entry| entry.token == token)
    }
}
