//! Code as text: offset, word, guard, opcode and main operands. Modifiers show only in the word.

use std::fmt::{self, Display};

use shaderd_guest::Stage;

use crate::decode::{Code, Form, Instruction, Opcode, Predicate, Register};

/// Lists all of the window, since a jump table can lead anywhere in it.
pub fn disassemble(window: &[u8], stage: Stage) -> String {
    let code = Code::new(window, stage);
    let words = (0..).step_by(8).zip(window.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    let is_instruction = |offset| offset >= code.start() && code.skip_schedule(offset) == offset;
    let line = |(offset, word)| {
        let text = Instruction::decode(word, offset).map_or("     ?".to_owned(), describe);
        format!("{offset:#06x}  {word:016x}  {text}\n")
    };
    words.filter(|&(offset, _)| is_instruction(offset)).map(line).collect()
}

#[derive(Clone, Copy)]
enum Operand {
    /// A register, by its first bit.
    R(u32),
    /// A predicate that is written, by its first bit.
    P(u32),
    /// A predicate that is read, and may be negated.
    Test(u32),
    /// The second source, with the kind of immediate that it may be.
    Integer,
    Single,
    Double,
    Halves,
    Third,
    /// An immediate, by its first bit and width.
    Number(u32, u32),
    Single32,
    /// The first source plus a signed displacement, by its first bit and width.
    Address(u32, u32),
    IndexedConstant,
    Attribute(u32),
    Texture,
    Target,
}

fn operands(opcode: Opcode) -> &'static [Operand] {
    use Opcode::*;
    use Operand::*;
    const D: Operand = R(0);
    const A: Operand = R(8);
    match opcode {
        Mov | Flo | Popc | I2f | I2i => &[D, Integer],
        F2f | F2i | Rro => &[D, Single],
        MovImm32 => &[D, Number(20, 32)],
        S2r | Cs2r => &[D, Number(20, 8)],
        Mufu | Isberd => &[D, A],
        Iadd | Imul | Lop | Shl | Shr | Bfe | P2r | Out => &[D, A, Integer],
        Iscadd | Lea => &[D, A, Integer, Number(39, 5)],
        Sel | Imnmx | Iset => &[D, A, Integer, Test(39)],
        Iadd3 | Imad | Xmad | Lop3 | Bfi | Prmt | Icmp | ShfL | ShfR | LeaHi => {
            &[D, A, Integer, Third]
        }
        IaddImm32 | ImulImm32 | ImadImm32 | IscaddImm32 | LopImm32 => &[D, A, Number(20, 32)],
        Hadd2Imm32 | Hmul2Imm32 | Hfma2Imm32 => &[D, A, Number(20, 32)],
        Fadd | Fmul | Fswzadd => &[D, A, Single],
        Fmnmx | Fset => &[D, A, Single, Test(39)],
        Ffma | Fcmp => &[D, A, Single, Third],
        FaddImm32 | FmulImm32 | FfmaImm32 => &[D, A, Single32],
        Dadd | Dmul => &[D, A, Double],
        Dmnmx | Dset => &[D, A, Double, Test(39)],
        Dfma => &[D, A, Double, Third],
        Hadd2 | Hmul2 | Hset2 => &[D, A, Halves],
        Hfma2 => &[D, A, Halves, Third],
        Isetp => &[P(3), P(0), A, Integer, Test(39)],
        Fsetp => &[P(3), P(0), A, Single, Test(39)],
        Dsetp => &[P(3), P(0), A, Double, Test(39)],
        Hsetp2 => &[P(3), P(0), A, Halves, Test(39)],
        Psetp => &[P(3), P(0), Test(12), Test(29), Test(39)],
        Pset => &[D, Test(12), Test(29), Test(39)],
        R2p => &[A, Integer],
        Vote => &[D, P(45), Test(39)],
        Shfl => &[P(48), D, A],
        Ldc => &[D, IndexedConstant],
        Ldg | Ldl | Lds => &[D, Address(20, 24)],
        Stg | Stl | Sts => &[Address(20, 24), D],
        Ld => &[D, Address(20, 32)],
        St => &[Address(20, 32), D],
        Atom | AtomCas => &[D, Address(28, 20), R(20)],
        Red => &[Address(28, 20), D],
        Atoms | AtomsCas | Suatom | SuatomCas => &[D, A, R(20)],
        Suld | Sust | Sured | Al2p => &[D, A],
        Ald => &[D, Attribute(20)],
        Ast => &[Attribute(20), D],
        Ipa => &[D, Attribute(28), R(20)],
        Tex | Tld | Tld4 | Txd | Tmml => &[D, A, R(20), Texture],
        Texs | Tlds | Tld4s => &[R(28), D, A, R(20), Texture],
        Txq => &[D, A, Texture],
        Bra | Cal | Ssy | Pbk | Pcnt | Pret | Pexit | Plongjmp => &[Target],
        Brx => &[A],
        _ => &[],
    }
}

fn describe(i: Instruction) -> String {
    use Opcode::*;
    let has_guard = !matches!(i.opcode, Cal | Ssy | Pbk | Pcnt | Pret | Pexit | Plongjmp);
    let guard = Some(i.guard()).filter(|&guard| has_guard && guard != Predicate::TRUE);
    let guard = guard.map_or(String::new(), |guard| format!("@{guard}"));
    let operands: Vec<_> = operands(i.opcode).iter().map(|&operand| show(i, operand)).collect();
    format!("{guard:>4} {} {}", i.opcode.mnemonic(), operands.join(", ")).trim_end().to_owned()
}

fn show(i: Instruction, operand: Operand) -> String {
    use Operand::*;
    let constant = || format!("c[{}][{:#x}]", i.constant().0, i.constant().1);
    let displaced = |by: i32| match (i.a(), by) {
        (Register::ZERO, _) => format!("[{by:#x}]"),
        (base, 0) => format!("[{base}]"),
        (base, 1..) => format!("[{base}+{by:#x}]"),
        (base, _) => format!("[{base}-{:#x}]", by.unsigned_abs()),
    };
    match (operand, i.form) {
        (R(first), _) => i.register(first).to_string(),
        (P(first), _) => Predicate { negated: false, ..i.predicate(first) }.to_string(),
        (Test(first), _) => i.predicate(first).to_string(),
        (Integer, Form::Immediate) => match i.opcode {
            Opcode::ShfL | Opcode::ShfR => show(i, Number(20, 6)),
            Opcode::Xmad => show(i, Number(20, 16)),
            _ => format!("{:#x}", i.immediate()),
        },
        (Single, Form::Immediate) => format!("{:?}", f32::from_bits(i.immediate() << 12)),
        (Double, Form::Immediate) => {
            format!("{:?}", f64::from_bits(u64::from(i.immediate()) << 44))
        }
        (Halves, Form::Immediate) => show(i, Number(20, 19)),
        (Integer | Single | Double | Halves, Form::Constant) | (Third, Form::ConstantC) => {
            constant()
        }
        (Integer | Single | Double | Halves, Form::ConstantC) | (Third, _) => show(i, R(39)),
        (Integer | Single | Double | Halves, _) => show(i, R(20)),
        (Number(first, count), _) => format!("{:#x}", i.bits(first, count)),
        (Single32, _) => format!("{:?}", f32::from_bits(i.bits(20, 32))),
        (Address(first, count), _) => displaced(i.signed(first, count)),
        (IndexedConstant, _) => format!("c[{}]{}", i.bits(36, 5), displaced(i.signed(20, 16))),
        (Attribute(first), _) => format!("a{}", displaced(i.bits(first, 10) as i32)),
        (Texture, Form::Bindless) => "bindless".to_owned(),
        (Texture, _) => show(i, Number(36, 13)),
        (Target, _) => format!("{:#x}", i64::from(i.offset) + 8 + i64::from(i.signed(20, 24))),
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ZERO { f.write_str("RZ") } else { write!(f, "R{}", self.0) }
    }
}

impl Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.negated { "!P" } else { "P" })?;
        if self.index == Self::TRUE.index { f.write_str("T") } else { self.index.fmt(f) }
    }
}
