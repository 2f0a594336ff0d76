//! Finds the jump tables that reading back from a `BRX` does not, from the code as lifted so far.
//!
//! New targets bring new paths, so the shader is lifted again until no table grows.

use hashbrown::HashMap;
use shaderd_guest::Failure;
use shaderd_ir::trace::{Reach, table_reach};
use shaderd_ir::{Block, Type, Value, Variable};

use super::constants::MAX_BYTES;
use super::{Lifted, Lifter};
use crate::decode::Instruction;
use crate::flow::{Graph, Table, Tables};

const MAX_JUMPS: usize = 256;

#[derive(Default)]
pub(super) struct State {
    /// What each table's load, by its offset, last read from.
    addresses: HashMap<u32, Variable>,
    /// Each `BRX` with its table's constant buffer.
    jumps: Vec<(Instruction, u32)>,
    lookups: Vec<(Block, Value)>,
}

impl Lifter<'_, '_> {
    pub fn watch_table_loads(&mut self, graph: &Graph) {
        for load in graph.unbounded_loads.values() {
            self.jumps.addresses.entry(load.offset).or_insert_with(|| self.b.variable(Type::B32));
        }
    }

    pub fn note_constant_load(&mut self, load: Instruction, address: Value) {
        if let Some(&variable) = self.jumps.addresses.get(&load.offset) {
            self.b.write(variable, address);
        }
    }

    pub fn note_jump(&mut self, graph: &Graph, brx: Instruction) {
        if let Some(load) = graph.unbounded_loads.get(&brx.offset) {
            let address = self.b.read(self.jumps.addresses[&load.offset]);
            self.jumps.jumps.push((brx, Table::slot_of(*load)));
            self.jumps.lookups.push((self.b.block(), address));
        }
    }

    /// Makes `tables` hold every entry that the lifted code can read, and says whether one grew.
    pub fn grow_tables(&self, tables: &mut Tables) -> Lifted<bool> {
        let State { jumps, lookups, .. } = &self.jumps;
        if jumps.is_empty() {
            return Ok(false);
        } else if jumps.len() > MAX_JUMPS {
            let message = format!("more than {MAX_JUMPS} jump tables must be traced");
            return Err(Failure::limit(message));
        }
        let mut has_grown = false;
        for (&(brx, slot), reach) in jumps.iter().zip(table_reach(self.b.function, lookups)?) {
            let Some(Reach { start, last }) = reach else { continue };
            if start % 4 != 0 || u64::from(start) + 4 * u64::from(last) >= MAX_BYTES.into() {
                return Err(brx.blame(Table::not_found()));
            }
            let (known, table) = (tables.get(&brx.offset), Table { slot, start, count: last + 1 });
            let table = known.map_or(table, |known| known.spanning(table));
            has_grown |= tables.insert(brx.offset, table) != Some(table);
        }
        Ok(has_grown)
    }
}
