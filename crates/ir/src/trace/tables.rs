//! Proves how much of a table of words an address can reach, from the branches that guard it.

use hashbrown::HashMap;
use shaderd_guest::Failure;

use crate::dominators::Dominators;
use crate::passes::known::with_constant;
use crate::passes::optimise;
use crate::{Block, Function, Op, Terminator, Type, Value};

/// The most masks and shifts that are looked through.
const MAX_STEPS: usize = 8;

/// The byte offsets from `start`, in `last + 1` steps of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    pub start: u32,
    pub last: u32,
}

/// What each byte address can be at the end of its block, if that can run. The function need not
/// be in SSA form. The cost grows with the number of `lookups` times that of the blocks.
pub fn table_reach(
    function: &Function,
    lookups: &[(Block, Value)],
) -> Result<Vec<Option<Reach>>, Failure> {
    let (mut f, mut markers) = (function.clone(), HashMap::new());
    for (number, &(block, address)) in lookups.iter().enumerate() {
        let marker = f.create(Op::DeferredEffect, Type::Void, 0, &[address]);
        f[block].insts.push(marker);
        markers.insert(marker, number);
    }
    // The second merges the equal values that folding has made in the first.
    optimise(&mut f)?;
    optimise(&mut f)?;

    let (dominators, mut reaches) = (Dominators::new(&f), vec![None; lookups.len()]);
    for &block in &dominators.preorder {
        for value in &f[block].insts {
            if let Some(&number) = markers.get(value) {
                reaches[number] = Some(reach(&f, &dominators, block, f.operands(*value)[0]));
            }
        }
    }
    Ok(reaches)
}

fn reach(f: &Function, dominators: &Dominators, block: Block, address: Value) -> Reach {
    if let Some(start) = f.bits(address) {
        return Reach { start: start as u32, last: 0 };
    }
    let (scaled, start) = with_constant(f, address, Op::IAdd).unwrap_or((address, 0));
    let Some((index, 2)) = with_constant(f, scaled, Op::Shl) else {
        return Reach { start, last: u32::MAX };
    };
    let field = Field::of(f, index);
    let clamp = with_constant(f, index, Op::UMin).map_or(u32::MAX, |(_, most)| most);
    let above = |&block: &Block| (block != Block::ENTRY).then(|| dominators.parent(block));
    let guards = std::iter::successors(Some(block), above).filter_map(|it| bound_on_entry(f, it));
    let bounds = guards.filter(|&(tested, _)| Field::of(f, tested) == field);
    Reach { start, last: bounds.map(|(_, most)| most).fold(field.mask.min(clamp), u32::min) }
}

/// A value and the most that it can be, if the only way into `block` tests that.
fn bound_on_entry(f: &Function, block: Block) -> Option<(Value, u32)> {
    let [source] = f[block].predecessors[..] else { return None };
    let Terminator::Branch { condition, targets } = f[source].terminator else { return None };
    let (op @ (Op::ULt | Op::ULe), &[x, y]) = (f[condition].op, f.operands(condition)) else {
        return None;
    };
    let (tested, bound, is_strict) = match targets.map(|target| target == block) {
        [true, false] => (x, y, op == Op::ULt),
        [false, true] => (y, x, op == Op::ULe),
        _ => return None,
    };
    Some((tested, (f.bits(bound)? as u32).checked_sub(is_strict.into())?))
}

/// `(source >> shift) & mask`. A compiler may spell an index one way to test it, and another to
/// use it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Field {
    source: Value,
    shift: u32,
    mask: u32,
}

impl Field {
    fn of(f: &Function, value: Value) -> Self {
        let whole = Self { source: value, shift: 0, mask: u32::MAX };
        let deeper = std::iter::successors(Some(whole), |field| field.of_operand(f));
        deeper.take(MAX_STEPS).last().unwrap_or(whole)
    }

    fn of_operand(self, f: &Function) -> Option<Self> {
        let count = |value| f.bits(value).filter(|&it| it < 32).map(|it| it as u32);
        let (source, shift, mask) = match (f[self.source].op, f.operands(self.source)) {
            (Op::UShr, &[x, shift]) => (x, count(shift)?, u32::MAX),
            (Op::UBitExtract, &[x, first, width]) => (x, count(first)?, (1 << count(width)?) - 1),
            _ => with_constant(f, self.source, Op::And).map(|(x, mask)| (x, 0, mask))?,
        };
        let (shift, mask) = (self.shift + shift, self.mask & mask >> self.shift);
        Some(Self { source, shift, mask: mask & u32::MAX.checked_shr(shift)? })
    }
}
