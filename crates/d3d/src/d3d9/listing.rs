//! A listing in the syntax of Microsoft's assembler, with each instruction's offset.

use std::fmt;

use shaderd_guest::{Comparison, Dimension, Failure};

use super::decode::{
    Destination, Instruction, Name, Opcode, Operands, Program, Register, Semantic, Source,
    sampler_dimension,
};
use crate::decode::components;

const AXES: [char; 4] = ['x', 'y', 'z', 'w'];

/// One line for each instruction. Comments are left out: they hold the compiler's binary tables.
pub fn disassemble(code: &[u8]) -> Result<String, Failure> {
    let mut program = Program::parse(code)?;
    let mut listing = format!("0x0000  {}\n", program.version);
    while let Some(instruction) = program.next_instruction()? {
        if instruction.opcode != Opcode::Comment {
            let text = text(&instruction).map_err(|failure| instruction.blame(failure))?;
            listing += &format!("{:#06x}  {text}\n", instruction.offset);
        }
    }
    Ok(listing)
}

fn text(i: &Instruction) -> Result<String, Failure> {
    let operands = i.operands()?;
    let Operands { destination, predicate, sources, source_count, literals } = operands;
    let mut parts = Vec::from_iter(i.opcode.has_destination().then(|| destination.to_string()));
    parts.extend(sources[..source_count].iter().map(Source::to_string));
    match i.opcode {
        Opcode::Def => parts.extend(literals.map(|bits| format!("{:?}", f32::from_bits(bits)))),
        Opcode::Defi => parts.extend(literals.map(|bits| (bits as i32).to_string())),
        Opcode::Defb => parts.push((literals[0] != 0).to_string()),
        _ => {}
    }
    let prefix = match predicate {
        Some(predicate) => format!("({predicate}) "),
        None => if i.is_coissued() { "+ " } else { "" }.to_owned(),
    };
    let (name, variant) = (i.opcode.mnemonic(i.version), variant(i, &operands)?);
    let line = format!("{prefix}{name}{variant}{} {}", modifiers(&destination), parts.join(", "));
    Ok(line.trim_end().to_owned())
}

/// What the instruction's own bits add to its mnemonic.
fn variant(i: &Instruction, operands: &Operands) -> Result<String, Failure> {
    let (name, token) = (operands.destination.name, operands.literals[0]);
    let suffix = match i.opcode {
        Opcode::Ifc | Opcode::Breakc | Opcode::Setp => match i.comparison()? {
            Comparison::Greater => "_gt",
            Comparison::Equal => "_eq",
            Comparison::GreaterOrEqual => "_ge",
            Comparison::Less => "_lt",
            Comparison::NotEqual => "_ne",
            _ => "_le",
        },
        Opcode::Dcl if name.register == Register::Sampler => match sampler_dimension(token)? {
            None => "",
            Some(Dimension::Cube) => "_cube",
            Some(Dimension::D3) => "_volume",
            Some(_) => "_2d",
        },
        Opcode::Dcl => {
            let suffix = |Semantic { usage, index }| {
                let index = if index == 0 { String::new() } else { format!("{index}") };
                format!("_{}{index}", <&str>::from(usage).to_lowercase())
            };
            return Ok(Semantic::declared(token, name, i.version)?.map(suffix).unwrap_or_default());
        }
        _ if i.projects() => "p",
        _ if i.biases() => "b",
        _ => "",
    };
    Ok(suffix.to_owned())
}

fn modifiers(destination: &Destination) -> String {
    let scale = match destination.shift {
        0 => String::new(),
        shift @ 1.. => format!("_x{}", 1 << shift),
        shift => format!("_d{}", 1 << -shift),
    };
    let flags = [
        (destination.saturate, "_sat"),
        (destination.partial_precision, "_pp"),
        (destination.centroid, "_centroid"),
    ];
    flags.into_iter().filter(|&(is_set, _)| is_set).fold(scale, |text, (_, flag)| text + flag)
}

fn write_index(f: &mut fmt::Formatter<'_>, index: Option<(Name, usize)>) -> fmt::Result {
    match index {
        None => Ok(()),
        Some((Name::COUNTER, _)) => f.write_str("[aL]"),
        Some((name, component)) => write!(f, "[{name}.{}]", AXES[component]),
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)?;
        write_index(f, self.index)?;
        match self.mask {
            0b1111 => Ok(()),
            mask => write!(f, ".{}", String::from_iter(components(mask).map(|axis| AXES[axis]))),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = self.modifier.affixes();
        write!(f, "{before}{}{after}", self.name)?;
        write_index(f, self.index)?;
        match self.swizzle.map(|axis| AXES[usize::from(axis)]) {
            AXES => Ok(()),
            [x, rest @ ..] if rest == [x; 3] => write!(f, ".{x}"),
            axes => write!(f, ".{}", String::from_iter(axes)),
        }
    }
}
