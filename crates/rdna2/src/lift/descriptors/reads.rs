//! User registers and scalar loads as terms, and pointers into the shader's own code.

use shaderd_guest::GuestState;
use shaderd_guest::rdna2::BufferDescriptor;
use shaderd_ir::trace::{Id, Reads, Term, Terms};
use shaderd_ir::{Function, Op, Value};
use smallvec::SmallVec;

use crate::lift::deferred::{Pending, Queue};

/// Leaves room in 32 bits for a buffer's distance from an aligned address.
const MAX_BUFFER_BYTES: u32 = 0xffff_f000;

pub(super) struct ScalarReads<'a> {
    pub queue: &'a Queue,
    pub code: &'a [u8],
}

impl Reads for ScalarReads<'_> {
    fn locators(&self, function: &Function, value: Value) -> Option<SmallVec<[Value; 6]>> {
        let is_read =
            matches!(self.queue.get(function, value)?, Pending::Word(_) | Pending::Scalar(..));
        is_read.then(|| function.operands(value).into())
    }

    fn term(&self, terms: &mut Terms, function: &Function, value: Value, locators: &[Id]) -> Id {
        let (i, step) = match self.queue.get(function, value) {
            Some(Pending::Word(term)) => return term,
            Some(Pending::Scalar(i, step)) => (i, step),
            _ => unreachable!("only these have locators"),
        };
        let fixed = (i.smem().offset & !3) + 4 * step as i32;
        let (base, offset) = (&locators[..locators.len() - 1], locators[locators.len() - 1]);
        let is_aligned = terms.bits(offset).is_some_and(|bits| bits % 4 == 0);
        let offset = if is_aligned { offset } else { terms.op_word(Op::And, offset, !3) };
        let word = self.load(terms, [base[0], base[1]], offset, fixed);
        let &[_, high, records, _] = base else { return word };

        let size = buffer_size(terms, high, records);
        let size = terms.op_word(Op::And, size, !3);
        let offset = terms.op_word(Op::IAdd, offset, fixed as u32);
        let (is_inside, zero) = (terms.op(Op::ULt, &[offset, size]), terms.word(0));
        terms.select(is_inside, word, zero)
    }
}

impl ScalarReads<'_> {
    fn load(&self, terms: &mut Terms, pointer: [Id; 2], offset: Id, fixed: i32) -> Id {
        let Some(sum) = terms.bits(offset).and_then(|bits| fixed.checked_add_unsigned(bits)) else {
            let pointer = advance(terms, pointer, offset);
            return terms.add(Term::Load { pointer, offset: fixed });
        };
        let at = code_offset(terms, pointer).and_then(|start| (start & !3).checked_add_signed(sum));
        match at.and_then(|at| self.code.get(at as usize..)?.first_chunk()) {
            Some(&bytes) => terms.word(u32::from_le_bytes(bytes)),
            None => terms.add(Term::Load { pointer, offset: sum }),
        }
    }
}

pub(super) fn advance(terms: &mut Terms, [low, high]: [Id; 2], bytes: Id) -> [Id; 2] {
    let sum = terms.op(Op::IAdd, &[low, bytes]);
    let (carries, one, zero) = (terms.op(Op::ULt, &[sum, low]), terms.word(1), terms.word(0));
    let carry = terms.select(carries, one, zero);
    [sum, terms.op(Op::IAdd, &[high, carry])]
}

/// The bytes of a V#, given its second and third words.
pub fn buffer_size(terms: &mut Terms, high: Id, records: Id) -> Id {
    let stride = terms.op_word(Op::UShr, high, 16);
    let stride = terms.op_word(Op::And, stride, 0x3fff);
    let factors = [records, terms.op_word(Op::UMax, stride, 1)];
    let [size, excess] = [Op::IMul, Op::UMulHigh].map(|op| terms.op(op, &factors));
    let (fits, most) = (terms.op_word(Op::IEq, excess, 0), terms.word(MAX_BUFFER_BYTES));
    let size = terms.op(Op::UMin, &[size, most]);
    terms.select(fits, size, most)
}

/// A guest of which nothing is known but an address for the code, from which no sum carries.
struct CodeAlone;

impl CodeAlone {
    const HIGH: u32 = 0x10;
}

impl GuestState for CodeAlone {
    fn user_register(&self, _: u32) -> Option<u32> {
        None
    }

    fn code_address(&self) -> Option<u64> {
        Some(u64::from(Self::HIGH) << 32)
    }

    fn constant_word(&self, _: u32, _: u64) -> Option<u32> {
        None
    }

    fn load(&self, _: u64) -> Option<u32> {
        None
    }
}

/// The words of a pointer or a descriptor that is at a fixed distance from the code, as if the low
/// half of the code's address were 0.
fn relative_to_code(terms: &Terms, words: &[Id]) -> Option<Vec<u32>> {
    let mut low = words[0];
    while *terms.get(low) != (Term::CodeAddress { is_high: false }) {
        low = match terms.get(low) {
            Term::Op(Op::IAdd | Op::ISub, pair) if terms.bits(pair[1]).is_some() => pair[0],
            Term::Op(Op::IAdd, pair) if terms.bits(pair[0]).is_some() => pair[1],
            _ => return None,
        };
    }
    let words = terms.expression(words).ok()?.evaluate(&CodeAlone).ok()?;
    (words[1] & 0xffff == CodeAlone::HIGH).then_some(words)
}

/// How far into the code a pointer leads, if it does.
pub fn code_offset(terms: &Terms, pointer: [Id; 2]) -> Option<u32> {
    relative_to_code(terms, &pointer).map(|words| words[0])
}

/// A V# that the shader builds for its own data. Its first word is an offset into the code.
pub fn in_code(terms: &Terms, descriptor: &[Id]) -> Option<BufferDescriptor> {
    relative_to_code(terms, descriptor)?.try_into().ok().map(BufferDescriptor)
}
