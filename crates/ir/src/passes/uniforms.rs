//! Reaches a uniform buffer ahead of a loop, where it would first be reached inside one.
//!
//! Lavapipe 26.2 keeps what a loop has fetched, and the buffer's address, for each lane as it
//! leaves. Later code takes them from a lane that never had them, and goes wrong, hangs or crashes.

use hashbrown::HashMap;
use index_vec::IndexVec;
use shaderd_guest::Descriptor;

use crate::dominators::Dominators;
use crate::structure::innermost_loops;
use crate::{Block, Builder, Construct, Function, Module, Op, Type, Value};

/// A read of a uniform buffer.
#[derive(Clone, Copy)]
struct Read {
    value: Value,
    block: Block,
    /// The block after the innermost loop round it.
    merge: Option<Block>,
}

/// Takes a structured module, and leaves its graph as it is.
pub fn reach_uniforms_early(module: &mut Module) {
    let mut reads = reads(module);
    if reads.iter().all(|read| read.merge.is_none()) {
        return;
    }
    let f = &mut module.function;
    let buffer = |f: &Function, read: &Read| f.operands(read.value)[0];
    // The first and the last block that read each buffer.
    let mut spans = HashMap::new();
    for read in &reads {
        spans.entry(buffer(f, read)).or_insert([read.block; 2])[1] = read.block;
    }
    let dominators = Dominators::new(f);
    reads.retain(|read| {
        let outlasts = |it| dominators.is_reachable(it) && dominators.dominates(read.block, it);
        read.merge.is_some_and(outlasts)
    });
    if reads.is_empty() {
        return;
    }

    let (last_uses, mut hoisted) = (last_uses(f), Vec::new());
    for read in reads {
        let is_after = |block: Block| Some(block) >= read.merge;
        let [first, last] = spans.get_mut(&buffer(f, &read)).expect("each buffer has a span");
        let is_reached_again = *first != Block::ENTRY && is_after(*last);
        let is_fixed = f.bits(f.operands(read.value)[1]).is_some();
        if is_fixed && (is_reached_again || is_after(last_uses[read.value])) {
            hoisted.push(read);
        } else if is_reached_again {
            depend_on_first_word(f, read);
        } else {
            continue;
        }
        *first = Block::ENTRY;
    }
    hoist(f, &hoisted);
}

fn reads(Module { function: f, resources, .. }: &Module) -> Vec<Read> {
    let mut reads = Vec::new();
    if !f.blocks.iter().any(|it| matches!(it.construct, Some(Construct::Loop { .. }))) {
        return reads;
    }
    let is_read = |&&value: &&Value| {
        let (Op::Fetch, &[handle, ..]) = (f[value].op, f.operands(value)) else { return false };
        let descriptor = resources[f.resource(handle)].descriptor();
        f[handle].op == Op::Handle && matches!(descriptor, Some(Descriptor::UniformBuffer { .. }))
    };
    for ((block, data), around) in f.blocks.iter_enumerated().zip(innermost_loops(f)) {
        let merge = around.map(|(_, merge)| merge);
        reads.extend(data.insts.iter().filter(is_read).map(|&value| Read { value, block, merge }));
    }
    reads
}

/// The last block that uses each value, or a word of it.
fn last_uses(f: &Function) -> IndexVec<Value, Block> {
    let mut last = f.value_table(Block::ENTRY);
    for (block, data) in f.blocks.iter_enumerated() {
        let operands = data.insts.iter().flat_map(|&value| f.operands(value).iter().copied());
        for operand in operands.chain(data.terminator.operand()).filter_map(Value::present) {
            let is_word = f[operand].op == Op::Extract;
            last[if is_word { f.operands(operand)[0] } else { operand }] = block;
        }
    }
    last
}

fn hoist(f: &mut Function, reads: &[Read]) {
    for same_block in reads.chunk_by(|x, y| x.block == y.block) {
        let mut moved = same_block.iter().map(|read| read.value).peekable();
        f[same_block[0].block].insts.retain(|value| moved.next_if_eq(value).is_none());
    }
    f[Block::ENTRY].insts.extend(reads.iter().map(|read| read.value));
}

/// Adds a zero to the address that the driver can only get by reading the buffer at the start.
fn depend_on_first_word(f: &mut Function, read: Read) {
    let &[buffer, address, ..] = f.operands(read.value) else { return };
    let b = &mut Builder::new(f);
    b.switch_to(Block::ENTRY);
    let operands = [buffer, b.word(0), Value::ABSENT, Value::ABSENT];
    let words = b.inst(Op::Fetch, Type::Vec4, 0, &operands);
    let word = b.extract(words, 0);
    let count = b.op(Op::BitCount, &[word]);
    let zero = b.op_word(Op::UShr, count, 6);
    let sum = f.create(Op::IAdd, Type::B32, 0, &[address, zero]);
    f.operands_mut(read.value)[1] = sum;
    let insts = &mut f[read.block].insts;
    let place = insts.iter().position(|&value| value == read.value).unwrap_or_default();
    insts.insert(place, sum);
}
