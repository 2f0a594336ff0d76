//! The instruction set, one row per instruction: `number mnemonic(sources) -> destination`.
//!
//! It is gfx1030's, with what the PlayStation 5 keeps from earlier chips.

use strum::VariantArray;

use super::{Format, Type};

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub opcode: Opcode,
    pub mnemonic: &'static str,
    /// The shortest encoding, in which `number` counts.
    pub format: Format,
    pub number: u16,
    pub destination: Option<Type>,
    pub sources: &'static [Type],
}

macro_rules! table {
    (@type) => { None };
    (@type $type:ident) => { Some(Type::$type) };
    ($(#[$doc:meta])* $family:ident {$($format:ident {
        $($number:literal $name:ident $(($($source:ident),*))? $(-> $destination:ident)?,)*
    })*}) => {
        $(#[$doc])*
        #[expect(non_camel_case_types, reason = "the manual's names are the ones to search for")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $family {
            $($($name,)*)*
        }

        impl $family {
            pub(super) const ROWS: &[super::Row] = {
                #[allow(unused_imports, reason = "some tables have no types")]
                use $crate::decode::{Format, Opcode, Row, Type};
                &[$($(Row {
                    opcode: Opcode::$family(Self::$name),
                    mnemonic: stringify!($name),
                    format: Format::$format,
                    number: $number,
                    destination: table!(@type $($destination)?),
                    sources: &[$($(Type::$source),*)?],
                },)*)*]
            };
        }
    };
}

mod buffer;
mod compare;
mod data_share;
mod flat;
mod image;
mod scalar;
mod vector;

pub use buffer::{Buffer, Smem};
pub use compare::Compare;
pub use data_share::Ds;
pub use flat::Flat;
pub use image::Image;
pub use scalar::{Control, Scalar};
pub use vector::{Interp, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    Control(Control),
    Scalar(Scalar),
    Vector(Vector),
    Compare(Compare),
    Interp(Interp),
    Smem(Smem),
    Ds(Ds),
    Buffer(Buffer),
    Image(Image),
    Flat(Flat),
    Export,
}

const EXPORT: Row = Row {
    opcode: Opcode::Export,
    mnemonic: "exp",
    format: Format::Exp,
    number: 0,
    destination: None,
    sources: &[],
};

const TABLES: [&[Row]; 11] = [
    Control::ROWS,
    Scalar::ROWS,
    Vector::ROWS,
    Compare::ROWS,
    Interp::ROWS,
    Smem::ROWS,
    Ds::ROWS,
    Buffer::ROWS,
    Image::ROWS,
    Flat::ROWS,
    &[EXPORT],
];

/// Short encodings from before RDNA, of instructions that it moved to VOP3.
const OLD_VOP2: [(usize, Vector); 3] = [
    (0x22, Vector::v_bcnt_u32_b32),
    (0x23, Vector::v_mbcnt_lo_u32_b32),
    (0x24, Vector::v_mbcnt_hi_u32_b32),
];

impl Opcode {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLES.into_iter().flatten().map(|row| row.opcode)
    }

    #[inline]
    pub fn row(self) -> &'static Row {
        match self {
            Self::Control(opcode) => &Control::ROWS[opcode as usize],
            Self::Scalar(opcode) => &Scalar::ROWS[opcode as usize],
            Self::Vector(opcode) => &Vector::ROWS[opcode as usize],
            Self::Compare(opcode) => &Compare::ROWS[opcode as usize],
            Self::Interp(opcode) => &Interp::ROWS[opcode as usize],
            Self::Smem(opcode) => &Smem::ROWS[opcode as usize],
            Self::Ds(opcode) => &Ds::ROWS[opcode as usize],
            Self::Buffer(opcode) => &Buffer::ROWS[opcode as usize],
            Self::Image(opcode) => &Image::ROWS[opcode as usize],
            Self::Flat(opcode) => &Flat::ROWS[opcode as usize],
            Self::Export => &EXPORT,
        }
    }

    pub fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    pub(super) fn look_up(format: Format, number: u32) -> Option<Self> {
        BY_NUMBER[format as usize][number as usize]
    }
}

impl Row {
    /// The number of the VOP3 encoding of a shorter instruction, if it has one.
    pub const fn vop3_number(&self) -> Option<u16> {
        use Vector::*;
        let base = match (self.opcode, self.format) {
            (Opcode::Vector(opcode), _) if opcode.literal_source().is_some() => return None,
            (Opcode::Vector(v_readfirstlane_b32 | v_swap_b32 | v_swaprel_b32), _) => return None,
            (Opcode::Vector(v_dot2c_f32_f16 | v_dot4c_i32_i8 | v_pk_fmac_f16), _) => return None,
            (_, Format::Vopc) => 0,
            (_, Format::Vop2) => 0x100,
            (_, Format::Vop1) => 0x180,
            (_, Format::Vintrp) => 0x200,
            _ => return None,
        };
        Some(base + self.number)
    }
}

impl Vector {
    /// The source that is always the literal.
    pub const fn literal_source(self) -> Option<usize> {
        match self {
            Self::v_madmk_f32 | Self::v_fmamk_f32 | Self::v_fmamk_f16 => Some(1),
            Self::v_madak_f32 | Self::v_fmaak_f32 | Self::v_fmaak_f16 => Some(2),
            _ => None,
        }
    }

    /// Whether the third source is the destination.
    pub fn accumulates(self) -> bool {
        use Vector::*;
        matches!(self, v_mac_f32 | v_fmac_f32 | v_fmac_legacy_f32 | v_fmac_f16 | v_pk_fmac_f16)
            || matches!(self, v_dot2c_f32_f16 | v_dot4c_i32_i8)
    }

    /// Whether there is a second result, a lane mask.
    pub fn carries_out(self) -> bool {
        use Vector::*;
        matches!(self, v_add_co_u32 | v_sub_co_u32 | v_subrev_co_u32)
            || matches!(self, v_add_co_ci_u32 | v_sub_co_ci_u32 | v_subrev_co_ci_u32)
            || matches!(self, v_mad_u64_u32 | v_mad_i64_i32 | v_div_scale_f32 | v_div_scale_f64)
    }
}

impl Compare {
    /// Whether this is a `v_cmpx`.
    pub fn writes_exec(self) -> bool {
        Opcode::Compare(self).row().number & 0x10 != 0
    }
}

type Index = [[Option<Opcode>; 1 << 10]; Format::VARIANTS.len()];

static BY_NUMBER: Index = {
    const fn enter(index: &mut Index, format: Format, number: usize, opcode: Opcode) {
        assert!(index[format as usize][number].is_none(), "two rows have one encoding");
        index[format as usize][number] = Some(opcode);
    }
    let mut index = [[None; _]; _];
    let mut table = 0;
    while table < TABLES.len() {
        let mut rows = TABLES[table];
        while let [row, rest @ ..] = rows {
            enter(&mut index, row.format, row.number as usize, row.opcode);
            if let Some(number) = row.vop3_number() {
                enter(&mut index, Format::Vop3, number as usize, row.opcode);
            }
            rows = rest;
        }
        table += 1;
    }
    let mut old = OLD_VOP2.as_slice();
    while let [(number, opcode), rest @ ..] = old {
        enter(&mut index, Format::Vop2, *number, Opcode::Vector(*opcode));
        old = rest;
    }
    index
};
