//! The scalar instructions that work bit by bit, and so on masks as well as on numbers.

use super::cells::{M0, SCC};
use crate::decode::{Instruction, Opcode, Operand, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Gives the first source.
    Move,
    And,
    Or,
    Xor,
    /// Gives the first source if SCC is set, and otherwise the second.
    Select,
    /// Sets each group of four bits that has any set.
    WholeQuads,
}

#[derive(Clone, Copy, Debug)]
pub struct Logic {
    pub gate: Gate,
    pub sources: [Operand; 2],
    pub inverts: [bool; 2],
    pub inverts_result: bool,
    pub words: usize,
    /// Where the result goes.
    pub results: [Operand; 2],
    /// Where the second source goes, before the result is written.
    pub saved: Operand,
    /// What SCC becomes if the result is not zero.
    pub sets_scc: Option<bool>,
    /// If the result is EXEC less some lanes, the source that picks them.
    pub narrows_exec: Option<Operand>,
    /// The sources' operand codes, if it has one result and all its operands could be whole masks.
    pub whole_masks: Option<[u8; 2]>,
}

/// A gate, which of its sources it inverts, and whether it inverts its result.
pub type Shape = (Gate, [bool; 2], bool);

impl Logic {
    pub fn shape(opcode: Scalar) -> Option<Shape> {
        const PLAIN: [bool; 2] = [false; 2];
        Some(match Opcode::Scalar(opcode).mnemonic().split('_').nth(1)? {
            "mov" | "movk" => (Gate::Move, PLAIN, false),
            "cselect" | "cmov" | "cmovk" => (Gate::Select, PLAIN, false),
            "wqm" => (Gate::WholeQuads, PLAIN, false),
            "and" => (Gate::And, PLAIN, false),
            "andn1" => (Gate::And, [true, false], false),
            "andn2" => (Gate::And, [false, true], false),
            "nand" => (Gate::And, PLAIN, true),
            "or" => (Gate::Or, PLAIN, false),
            "orn1" => (Gate::Or, [true, false], false),
            "orn2" => (Gate::Or, [false, true], false),
            "nor" | "not" => (Gate::Or, PLAIN, true),
            "xor" => (Gate::Xor, PLAIN, false),
            "xnor" => (Gate::Xor, PLAIN, true),
            _ => return None,
        })
    }

    /// `shape` is the opcode's.
    pub fn of(
        opcode: Scalar,
        shape: Option<Shape>,
        i: Instruction,
        mask_words: usize,
    ) -> Option<Self> {
        use Scalar::*;
        let row = i.row;
        let source = |n| if n < row.sources.len() { i.source(n) } else { Operand::Null };
        let is_equality = matches!(opcode, s_cmp_eq_i32 | s_cmp_eq_u32 | s_cmp_eq_u64);
        let tests_for_zero = (is_equality
            || matches!(opcode, s_cmp_lg_i32 | s_cmp_lg_u32 | s_cmp_lg_u64))
            && source(1) == Operand::Integer(0);
        let (gate, inverts, inverts_result) =
            if tests_for_zero { (Gate::Move, [false; 2], false) } else { shape? };
        let sets_scc = tests_for_zero || !matches!(gate, Gate::Move | Gate::Select);
        let destination = i.destination();
        let plain = Self {
            gate,
            sources: [source(0), source(1)],
            inverts,
            inverts_result,
            words: row.sources.first()?.words(),
            results: [destination, Operand::Null],
            saved: Operand::Null,
            sets_scc: sets_scc.then_some(!is_equality),
            narrows_exec: None,
            whole_masks: None,
        };
        let with_exec = Self { sources: [source(0), Operand::EXEC], ..plain };
        let logic = match opcode {
            s_cmov_b32 | s_cmov_b64 | s_cmovk_i32 => {
                Self { sources: [source(0), destination], ..plain }
            }
            _ if row.sources.len() > 1 || gate == Gate::Move => plain,
            s_andn1_wrexec_b32 | s_andn1_wrexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64 => {
                Self { results: [Operand::EXEC, destination], ..with_exec }
            }
            _ if row.mnemonic[..row.mnemonic.len() - "_b32".len()].ends_with("saveexec") => {
                Self { results: [Operand::EXEC, Operand::Null], saved: destination, ..with_exec }
            }
            _ => plain,
        };
        let (narrows_exec, whole_masks) = (logic.narrowing_source(), logic.mask_codes(mask_words));
        Some(Self { narrows_exec, whole_masks, ..logic })
    }

    fn mask_codes(&self, mask_words: usize) -> Option<[u8; 2]> {
        let code = |operand| match operand {
            Operand::Null => Some(SCC as u8),
            Operand::Scalar(cell) if mask_words == 1 => Some(cell),
            Operand::Scalar(cell) => (cell % 2 == 0 && usize::from(cell) != M0).then_some(cell),
            _ => None,
        };
        let is_plain = self.words == mask_words
            && !matches!(self.gate, Gate::Select | Gate::WholeQuads)
            && self.results[1] == Operand::Null
            && code(self.results[0]).and(code(self.saved)).is_some();
        is_plain.then_some([code(self.sources[0])?, code(self.sources[1])?])
    }

    fn narrowing_source(&self) -> Option<Operand> {
        let is_exec = |n: usize| self.sources[n] == Operand::EXEC && !self.inverts[n];
        let is_and = self.gate == Gate::And && !self.inverts_result;
        (0..2).find(|&n| is_and && is_exec(n)).map(|n| self.sources[1 - n])
    }
}
