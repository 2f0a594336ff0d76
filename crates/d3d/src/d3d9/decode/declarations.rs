//! What holds for a whole shader, wherever it stands: `dcl`, `def` and `label`.

use std::collections::BTreeMap;

use shaderd_guest::{Dimension, Failure};
use strum::{FromRepr, IntoStaticStr, VariantArray};

use super::{Destination, Instruction, Name, Opcode, Operands, Program, Register, Version};
use crate::decode::bits;

pub const SAMPLERS: usize = 16;

/// One for each component of the registers that a stage has.
const MAX_DECLARED: usize = 128;

/// `D3DDECLUSAGE`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, FromRepr, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "UPPERCASE")]
#[repr(u32)]
pub enum Usage {
    Position,
    BlendWeight,
    BlendIndices,
    Normal,
    PSize,
    TexCoord,
    Tangent,
    Binormal,
    TessFactor,
    PositionT,
    Color,
    Fog,
    Depth,
    Sample,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Semantic {
    pub usage: Usage,
    pub index: u32,
}

impl Usage {
    pub const fn at(self, index: u32) -> Semantic {
        Semantic { usage: self, index }
    }
}

impl Semantic {
    /// `None` where the `dcl` of `name` has no room for one.
    pub fn declared(token: u32, name: Name, version: Version) -> Result<Option<Self>, Failure> {
        if version.is_pixel() && (version.major < 3 || name.register == Register::Misc) {
            return Ok(None);
        }
        let number = bits(token, 0, 5);
        let usage = Usage::from_repr(number)
            .ok_or_else(|| Failure::malformed(format!("unknown usage {number}")))?;
        Ok(Some(usage.at(bits(token, 16, 4))))
    }

    /// That of a pixel shader's `t` or `v` register, before Shader Model 3.
    pub fn implied(name: Name) -> Self {
        if name.register == Register::Texture { Usage::TexCoord } else { Usage::Color }
            .at(name.number)
    }
}

/// `None` if a sampler's `dcl` leaves its type open.
pub fn sampler_dimension(token: u32) -> Result<Option<Dimension>, Failure> {
    Ok(match bits(token, 27, 4) {
        0 => None,
        // A 1D texture is a 2D one of a single row.
        1 | 2 => Some(Dimension::D2),
        3 => Some(Dimension::Cube),
        4 => Some(Dimension::D3),
        other => return Err(Failure::malformed(format!("unknown texture type {other}"))),
    })
}

/// Some components of an input or output register.
#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub register: Destination,
    pub semantic: Semantic,
}

#[derive(Debug, Default)]
pub struct Declarations<'a> {
    pub inputs: Vec<Declared>,
    pub outputs: Vec<Declared>,
    pub samplers: [Option<Dimension>; SAMPLERS],
    pub floats: BTreeMap<u32, [u32; 4]>,
    pub integers: BTreeMap<u32, [u32; 4]>,
    pub bools: BTreeMap<u32, bool>,
    /// The code after each label.
    pub labels: BTreeMap<u32, Program<'a>>,
}

impl<'a> Declarations<'a> {
    pub fn gather(mut program: Program<'a>) -> Result<Self, Failure> {
        let mut declarations = Self::default();
        while let Some(instruction) = program.next_instruction()? {
            if instruction.opcode.literal_count() != 0 || instruction.opcode == Opcode::Label {
                let added = declarations.add(&instruction, program);
                added.map_err(|failure| instruction.blame(failure))?;
            }
        }
        Ok(declarations)
    }

    fn add(&mut self, instruction: &Instruction, rest: Program<'a>) -> Result<(), Failure> {
        let Operands { destination, sources, literals, .. } = instruction.operands()?;
        let (opcode, version) = (instruction.opcode, instruction.version);
        let name = if opcode == Opcode::Label { sources[0].name } else { destination.name };
        let Name { register, number } = name;
        match (opcode, register) {
            (Opcode::Def, Register::Float) => _ = self.floats.insert(number, literals),
            (Opcode::Defi, Register::Integer) => _ = self.integers.insert(number, literals),
            (Opcode::Defb, Register::Bool) => _ = self.bools.insert(number, literals[0] != 0),
            (Opcode::Label, Register::Label) if self.labels.insert(number, rest).is_none() => {}
            (Opcode::Dcl, Register::Misc) => {}
            (Opcode::Dcl, Register::Sampler) if (number as usize) < SAMPLERS => {
                self.samplers[number as usize] = sampler_dimension(literals[0])?;
            }
            (Opcode::Dcl, Register::Input | Register::Texture | Register::Output) => {
                let semantic = Semantic::declared(literals[0], name, version)?;
                let semantic = semantic.unwrap_or(Semantic::implied(name));
                let is_output = register == Register::Output;
                let list = if is_output { &mut self.outputs } else { &mut self.inputs };
                if list.len() == MAX_DECLARED {
                    return Err(Failure::malformed("more is declared than the registers hold"));
                }
                list.push(Declared { register: destination, semantic });
            }
            _ => return Err(Failure::malformed(format!("{name} cannot be declared here"))),
        }
        Ok(())
    }
}
