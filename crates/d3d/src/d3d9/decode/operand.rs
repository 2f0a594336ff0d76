//! Registers, as sources and destinations.

use std::fmt;

use shaderd_guest::Failure;
use strum::{EnumCount, FromRepr, IntoStaticStr, VariantArray};

use super::Version;
use crate::decode::{Tokens, bits};

/// A kind of register. Its string is what comes before the number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[rustfmt::skip]
pub enum Register {
    #[default]
    #[strum(serialize = "r")] Temp,
    #[strum(serialize = "v")] Input,
    #[strum(serialize = "c")] Float,
    #[strum(serialize = "i")] Integer,
    #[strum(serialize = "b")] Bool,
    #[strum(serialize = "a")] Address,
    #[strum(serialize = "t")] Texture,
    #[strum(serialize = "s")] Sampler,
    #[strum(serialize = "p")] Predicate,
    #[strum(serialize = "l")] Label,
    #[strum(serialize = "aL")] Loop,
    /// `vPos` and `vFace`.
    #[strum(serialize = "vMisc")] Misc,
    /// `oPos`, `oFog` and `oPts`.
    #[strum(serialize = "oRast")] Rasteriser,
    #[strum(serialize = "oD")] VertexColor,
    #[strum(serialize = "oT")] TexCoord,
    #[strum(serialize = "o")] Output,
    #[strum(serialize = "oC")] Target,
    #[strum(serialize = "oDepth")] Depth,
}

/// One register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Name {
    pub register: Register,
    pub number: u32,
}

impl Register {
    pub const fn at(self, number: u32) -> Name {
        Name { register: self, number }
    }
}

impl Name {
    pub const POSITION: Self = Register::Rasteriser.at(0);
    pub const FOG: Self = Register::Rasteriser.at(1);
    pub const POINT_SIZE: Self = Register::Rasteriser.at(2);
    pub const PIXEL: Self = Register::Misc.at(0);
    pub const FACE: Self = Register::Misc.at(1);
    pub const DEPTH: Self = Register::Depth.at(0);
    pub const COUNTER: Self = Register::Loop.at(0);

    /// Those that go by a name of their own.
    pub const SPECIAL: [(Self, &str); 7] = [
        (Self::POSITION, "oPos"),
        (Self::FOG, "oFog"),
        (Self::POINT_SIZE, "oPts"),
        (Self::PIXEL, "vPos"),
        (Self::FACE, "vFace"),
        (Self::DEPTH, "oDepth"),
        (Self::COUNTER, "aL"),
    ];

    fn decode(token: u32, version: Version) -> Result<Self, Failure> {
        let mut number = bits(token, 0, 11);
        let register = match bits(token, 28, 3) | bits(token, 11, 2) << 3 {
            0 => Register::Temp,
            1 => Register::Input,
            2 => Register::Float,
            3 if version.is_pixel() => Register::Texture,
            3 => Register::Address,
            4 => Register::Rasteriser,
            5 => Register::VertexColor,
            6 if version.major < 3 => Register::TexCoord,
            6 => Register::Output,
            7 => Register::Integer,
            8 => Register::Target,
            9 => Register::Depth,
            10 => Register::Sampler,
            bank @ 11..=13 => {
                number += (bank - 10) << 11;
                Register::Float
            }
            14 => Register::Bool,
            15 => Register::Loop,
            17 => Register::Misc,
            18 => Register::Label,
            19 => Register::Predicate,
            other => return Err(Failure::malformed(format!("unknown register type {other}"))),
        };
        Ok(register.at(number))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::SPECIAL.iter().find(|(name, _)| name == self) {
            Some((_, text)) => f.write_str(text),
            None => write!(f, "{}{}", <&str>::from(self.register), self.number),
        }
    }
}

/// The register, and its component, that is added to an operand's number.
pub type Index = Option<(Name, usize)>;

fn index(token: u32, tokens: &mut Tokens, version: Version) -> Result<Index, Failure> {
    if bits(token, 13, 1) == 0 {
        return Ok(None);
    } else if version.major == 1 {
        return Ok(Some((Register::Address.at(0), 0)));
    }
    let token = tokens.read()?;
    Ok(Some((Name::decode(token, version)?, bits(token, 16, 2) as usize)))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromRepr, VariantArray)]
#[repr(u32)]
pub enum Modifier {
    #[default]
    None,
    Negate,
    Bias,
    NegateBias,
    Sign,
    NegateSign,
    Complement,
    Double,
    NegateDouble,
    DivideByZ,
    DivideByW,
    Abs,
    NegateAbs,
    Not,
}

impl Modifier {
    /// What a listing has before and after the register.
    pub fn affixes(self) -> (&'static str, &'static str) {
        match self {
            Self::None => ("", ""),
            Self::Negate => ("-", ""),
            Self::Bias => ("", "_bias"),
            Self::NegateBias => ("-", "_bias"),
            Self::Sign => ("", "_bx2"),
            Self::NegateSign => ("-", "_bx2"),
            Self::Complement => ("1-", ""),
            Self::Double => ("", "_x2"),
            Self::NegateDouble => ("-", "_x2"),
            Self::DivideByZ => ("", "_dz"),
            Self::DivideByW => ("", "_dw"),
            Self::Abs => ("", "_abs"),
            Self::NegateAbs => ("-", "_abs"),
            Self::Not => ("!", ""),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    pub name: Name,
    pub index: Index,
    pub swizzle: [u8; 4],
    pub modifier: Modifier,
}

impl Source {
    pub fn plain(name: Name) -> Self {
        Self { name, swizzle: [0, 1, 2, 3], ..Self::default() }
    }

    pub(super) fn decode(tokens: &mut Tokens, version: Version) -> Result<Self, Failure> {
        let token = tokens.read()?;
        let modifier = bits(token, 24, 4);
        Ok(Self {
            name: Name::decode(token, version)?,
            index: index(token, tokens, version)?,
            swizzle: [16, 18, 20, 22].map(|first| bits(token, first, 2) as u8),
            modifier: Modifier::from_repr(modifier)
                .ok_or_else(|| Failure::malformed(format!("unknown modifier {modifier}")))?,
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Destination {
    pub name: Name,
    pub index: Index,
    pub mask: u8,
    /// The result is multiplied by 2 to this power, before it is saturated.
    pub shift: i8,
    pub saturate: bool,
    pub partial_precision: bool,
    pub centroid: bool,
}

impl Destination {
    pub(super) fn decode(tokens: &mut Tokens, version: Version) -> Result<Self, Failure> {
        let token = tokens.read()?;
        let [saturate, partial_precision, centroid] = [20, 21, 22].map(|at| token >> at & 1 != 0);
        Ok(Self {
            name: Name::decode(token, version)?,
            index: index(token, tokens, version)?,
            mask: bits(token, 16, 4) as u8,
            shift: (bits(token, 24, 4) as i8) << 4 >> 4,
            saturate,
            partial_precision,
            centroid,
        })
    }
}
