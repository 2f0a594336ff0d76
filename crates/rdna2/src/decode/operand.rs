//! What an operand field names, and how an instruction reads it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    U8,
    I8,
    U16,
    I16,
    F16,
    /// Two halves in a word.
    PkU16,
    PkI16,
    PkF16,
    B32,
    U32,
    I32,
    F32,
    B64,
    U64,
    I64,
    F64,
    B96,
    B128,
    B256,
    B512,
    /// A bit for each lane: one SGPR in wave32, two in wave64.
    Mask,
}

impl Type {
    /// How many registers hold it. A mask counts as one.
    #[inline]
    pub fn words(self) -> usize {
        match self {
            Self::B64 | Self::U64 | Self::I64 | Self::F64 => 2,
            Self::B96 => 3,
            Self::B128 => 4,
            Self::B256 => 8,
            Self::B512 => 16,
            _ => 1,
        }
    }

    /// The type of a packed type's halves. Any other is its own.
    pub fn element(self) -> Self {
        match self {
            Self::PkU16 => Self::U16,
            Self::PkI16 => Self::I16,
            Self::PkF16 => Self::F16,
            other => other,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::PkF16 | Self::F32 | Self::F64)
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::U16 | Self::I16 | Self::F16)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::PkI16 | Self::I32 | Self::I64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// s0 to s105, and the named registers up to 127.
    Scalar(u8),
    /// Reads as 0, and swallows writes.
    Null,
    Vector(u8),
    /// An inline constant from -16 to 64.
    Integer(i8),
    /// An inline constant: ±0.5, ±1, ±2, ±4 and 1/2π, by its place in that list.
    Float(u8),
    Literal(u32),
    Vccz,
    Execz,
    Scc,
    /// An aperture, `lds_direct` or a reserved code.
    Special(u8),
}

/// The code that stands for the word after the instruction.
pub(super) const LITERAL: u32 = 255;
pub(super) const VCC: u32 = 106;
pub(super) const NULL: u32 = 125;
pub(super) const EXEC: u32 = 126;
pub(super) const FIRST_VECTOR: u32 = 256;

/// Each inline float as a half and as a double. As a single, it is the double rounded.
pub(super) const INLINE_FLOATS: [(u16, f64); 9] = [
    (0x3800, 0.5),
    (0xb800, -0.5),
    (0x3c00, 1.0),
    (0xbc00, -1.0),
    (0x4000, 2.0),
    (0xc000, -2.0),
    (0x4400, 4.0),
    (0xc400, -4.0),
    (0x3118, f64::from_bits(0x3fc4_5f30_6dc9_c882)),
];

static SCALAR_CODES: [Operand; LITERAL as usize] = {
    let (mut operands, mut code) = ([Operand::Null; _], 0);
    while code < LITERAL {
        operands[code as usize] = match code {
            NULL => Operand::Null,
            0..=127 => Operand::Scalar(code as u8),
            128..=192 => Operand::Integer((code - 128) as i8),
            193..=208 => Operand::Integer(-((code - 192) as i8)),
            240..=248 => Operand::Float((code - 240) as u8),
            251 => Operand::Vccz,
            252 => Operand::Execz,
            253 => Operand::Scc,
            _ => Operand::Special(code as u8),
        };
        code += 1;
    }
    operands
};

impl Operand {
    pub const VCC: Self = Self::Scalar(VCC as u8);
    pub const VCC_HI: Self = Self::Scalar(107);
    pub const M0: Self = Self::Scalar(124);
    pub const EXEC: Self = Self::Scalar(EXEC as u8);
    pub const EXEC_HI: Self = Self::Scalar(127);

    /// From a field of up to nine bits.
    #[inline]
    pub fn decode(code: u32, literal: u32) -> Self {
        match code {
            FIRST_VECTOR.. => Self::Vector(code as u8),
            LITERAL => Self::Literal(literal),
            _ => SCALAR_CODES[code as usize],
        }
    }

    /// A later register of a pair or a vector. Past the end of its file, and after anything that
    /// is no register, it is `Null`.
    #[inline]
    pub fn plus(self, step: usize) -> Self {
        match self {
            _ if step == 0 => self,
            Self::Scalar(first) if usize::from(first) + step < 128 => {
                Self::decode(u32::from(first) + step as u32, 0)
            }
            Self::Vector(first) if usize::from(first) + step < 256 => {
                Self::Vector(first + step as u8)
            }
            _ => Self::Null,
        }
    }

    /// The bits of a constant when it is read as `ty`.
    #[inline]
    pub fn constant(self, ty: Type) -> Option<u64> {
        let wide = ty.words() > 1 || ty == Type::Mask;
        Some(match self {
            Self::Null => 0,
            Self::Integer(value) if wide => value as u64,
            Self::Integer(value) => u64::from(value as u32),
            Self::Float(index) => {
                let (half, double) = INLINE_FLOATS[usize::from(index)];
                match ty {
                    Type::F16 | Type::PkF16 => half.into(),
                    _ if ty.words() > 1 => double.to_bits(),
                    _ => (double as f32).to_bits().into(),
                }
            }
            Self::Literal(word) if ty == Type::F64 => u64::from(word) << 32,
            Self::Literal(word) if ty == Type::I64 => word as i32 as u64,
            Self::Literal(word) => word.into(),
            _ => return None,
        })
    }
}
