//! Instructions as text, in the syntax of LLVM's assembler. Lane masks are named as in wave32.

mod alu;
mod memory;

use std::fmt::{self, Display, Formatter, Write};

use shaderd_guest::{Failure, limits};

use super::operand::INLINE_FLOATS;
use super::{Control, Extension, Format, Instruction, Opcode, Operand, Scalar};

/// A line for each instruction, with its offset. Words that are none, and all that follows the
/// padding after the code, are shown as data.
pub fn disassemble(code: &[u8]) -> Result<String, Failure> {
    if code.len() > limits::CODE_BYTES {
        return Err(Failure::limit(format!(
            "the code is longer than {} bytes",
            limits::CODE_BYTES
        )));
    }
    let (words, []) = code.as_chunks::<4>() else {
        return Err(Failure::malformed(format!("{} bytes are no whole words", code.len())));
    };
    let (mut listing, mut index, mut in_data) = (String::new(), 0, false);
    while let Some(word) = words.get(index) {
        let offset = 4 * index as u32;
        let mut line = |text: fmt::Arguments| {
            writeln!(listing, "{offset:#06x}  {text}").expect("a string takes any text");
        };
        match Instruction::decode(code, offset).ok().filter(|_| !in_data) {
            Some(i) if i.opcode == Opcode::Control(Control::s_code_end) && i.simm16() == 0 => {
                let count = words[index..].iter().take_while(|&other| other == word).count();
                line(format_args!("{i}  ; {count} words"));
                (index, in_data) = (index + count, true);
            }
            Some(i) => {
                match i.branch_target() {
                    target @ 0.. if is_branch(i) => line(format_args!("{i}  ; to {target:#06x}")),
                    _ => line(format_args!("{i}")),
                }
                index += i.words().len();
            }
            None => {
                line(format_args!(".long {:#010x}", u32::from_le_bytes(*word)));
                index += 1;
            }
        }
    }
    Ok(listing)
}

fn is_branch(i: Instruction) -> bool {
    use Scalar::{s_call_b64, s_subvector_loop_begin, s_subvector_loop_end};
    i.opcode.mnemonic().contains("branch")
        || matches!(
            i.opcode,
            Opcode::Scalar(s_call_b64 | s_subvector_loop_begin | s_subvector_loop_end)
        )
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (i, row) = (*self, self.opcode.row());
        let suffix = match i.extension {
            Extension::Sdwa => "_sdwa",
            Extension::Dpp16 | Extension::Dpp8 => "_dpp",
            Extension::None if i.format == Format::Vop3 && row.format != Format::Vop3 => "_e64",
            Extension::None => "",
        };
        let mut line = Line { text: format!("{}{suffix}", row.mnemonic), separator: " " };
        match i.opcode {
            Opcode::Control(opcode) => alu::control(&mut line, i, opcode),
            Opcode::Scalar(opcode) => alu::scalar(&mut line, i, opcode),
            Opcode::Vector(_) | Opcode::Compare(_) => alu::vector(&mut line, i),
            Opcode::Interp(opcode) => alu::interp(&mut line, i, opcode),
            Opcode::Smem(opcode) => memory::smem(&mut line, i, opcode),
            Opcode::Ds(opcode) => memory::ds(&mut line, i, opcode),
            Opcode::Buffer(_) => memory::buffer(&mut line, i),
            Opcode::Image(opcode) => memory::image(&mut line, i, opcode),
            Opcode::Flat(_) => memory::flat(&mut line, i),
            Opcode::Export => memory::export(&mut line, i),
        }
        f.write_str(&line.text)
    }
}

/// A mnemonic, then operands between commas, then modifiers between spaces.
struct Line {
    text: String,
    separator: &'static str,
}

impl Line {
    fn operand(&mut self, operand: impl Display) {
        self.text += &format!("{}{operand}", self.separator);
        self.separator = ", ";
    }

    fn modifier(&mut self, modifier: impl Display) {
        self.text += &format!(" {modifier}");
    }

    fn flags(&mut self, flags: &[(bool, &str)]) {
        flags.iter().filter(|(is_set, _)| *is_set).for_each(|(_, name)| self.modifier(name));
    }

    /// Zero goes without saying.
    fn number(&mut self, name: &str, value: impl Into<i64>) {
        match value.into() {
            0 => {}
            value => self.modifier(format_args!("{name}:{value}")),
        }
    }
}

/// An operand that spans `words` registers.
fn name(operand: Operand, words: usize) -> String {
    let range = |file: &str, first: u8| match words {
        0 | 1 => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", usize::from(first) + words - 1),
    };
    let fixed = match operand {
        Operand::Vector(first) => return range("v", first),
        Operand::Scalar(first @ ..106) => return range("s", first),
        Operand::Scalar(first @ 108..124) => return range("ttmp", first - 108),
        Operand::Integer(value) => return value.to_string(),
        Operand::Float(8) if words == 1 => "0.15915494",
        Operand::Float(index) => return format!("{:?}", INLINE_FLOATS[usize::from(index)].1),
        Operand::Literal(word) => return format!("{word:#x}"),
        Operand::VCC if words > 1 => "vcc",
        Operand::EXEC if words > 1 => "exec",
        Operand::VCC => "vcc_lo",
        Operand::VCC_HI => "vcc_hi",
        Operand::EXEC => "exec_lo",
        Operand::EXEC_HI => "exec_hi",
        Operand::M0 => "m0",
        Operand::Null => "null",
        Operand::Vccz => "src_vccz",
        Operand::Execz => "src_execz",
        Operand::Scc => "src_scc",
        Operand::Special(235) => "src_shared_base",
        Operand::Special(236) => "src_shared_limit",
        Operand::Special(237) => "src_private_base",
        Operand::Special(238) => "src_private_limit",
        Operand::Special(239) => "src_pops_exiting_wave_id",
        Operand::Special(254) => "src_lds_direct",
        Operand::Scalar(code) | Operand::Special(code) => return format!("reserved_{code}"),
    };
    fixed.to_owned()
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}
