//! The opcodes of Shader Models 1 to 3.

use shaderd_guest::Stage;
use strum::{FromRepr, VariantArray};

use super::Version;

/// Which shaders may hold an instruction. The limits of single profiles are left to the runtime
/// that loaded the shader: these are the ones outside which an instruction has no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Models {
    All,
    Vertex,
    Pixel,
    /// Shader Models 2 and 3.
    Later,
    Ps1x,
    /// ps_1_3 and earlier.
    Stages,
    Ps14,
}

impl Models {
    pub fn contains(self, version: Version) -> bool {
        match self {
            Self::All => true,
            Self::Vertex => version.stage == Stage::Vertex,
            Self::Pixel => version.is_pixel(),
            Self::Later => version.major >= 2,
            Self::Ps1x => version.is_ps_1_x(),
            Self::Stages => version.has_texture_stages(),
            Self::Ps14 => version.is_ps_1_x() && !version.has_texture_stages(),
        }
    }
}

macro_rules! opcodes {
    ($($number:literal $name:ident $mnemonic:literal $writes:literal $reads:literal $models:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, VariantArray)]
        #[repr(u32)]
        pub enum Opcode {
            $($name = $number,)*
        }

        impl Opcode {
            fn row(self) -> (&'static str, usize, usize, Models) {
                match self {
                    $(Self::$name => ($mnemonic, $writes, $reads, Models::$models),)*
                }
            }
        }
    };
}

impl Opcode {
    pub fn mnemonic(self, version: Version) -> &'static str {
        match self {
            Self::Texld if version.has_texture_stages() => "tex",
            Self::Texcrd if version.has_texture_stages() => "texcoord",
            _ => self.row().0,
        }
    }

    pub fn has_destination(self) -> bool {
        self.row().1 != 0
    }

    /// How many sources count. `sgn` and `sincos` may name two more, for drivers that expand them.
    pub fn source_count(self, version: Version) -> usize {
        match self {
            Self::Texld | Self::Texcrd if version.has_texture_stages() => 0,
            Self::Texld if version.major == 1 => 1,
            _ => self.row().2,
        }
    }

    /// The tokens that are no registers: a declaration's usage, or a definition's value.
    pub fn literal_count(self) -> usize {
        match self {
            Self::Dcl | Self::Defb => 1,
            Self::Def | Self::Defi => 4,
            _ => 0,
        }
    }

    pub fn models(self) -> Models {
        self.row().3
    }
}

opcodes! {
    0 Nop "nop" 0 0 All,
    1 Mov "mov" 1 1 All,
    2 Add "add" 1 2 All,
    3 Sub "sub" 1 2 All,
    4 Mad "mad" 1 3 All,
    5 Mul "mul" 1 2 All,
    6 Rcp "rcp" 1 1 All,
    7 Rsq "rsq" 1 1 All,
    8 Dp3 "dp3" 1 2 All,
    9 Dp4 "dp4" 1 2 All,
    10 Min "min" 1 2 All,
    11 Max "max" 1 2 All,
    12 Slt "slt" 1 2 All,
    13 Sge "sge" 1 2 All,
    14 Exp "exp" 1 1 All,
    15 Log "log" 1 1 All,
    16 Lit "lit" 1 1 All,
    17 Dst "dst" 1 2 All,
    18 Lrp "lrp" 1 3 All,
    19 Frc "frc" 1 1 All,
    20 M4x4 "m4x4" 1 2 All,
    21 M4x3 "m4x3" 1 2 All,
    22 M3x4 "m3x4" 1 2 All,
    23 M3x3 "m3x3" 1 2 All,
    24 M3x2 "m3x2" 1 2 All,
    25 Call "call" 0 1 Later,
    26 Callnz "callnz" 0 2 Later,
    27 Loop "loop" 0 2 Later,
    28 Ret "ret" 0 0 Later,
    29 Endloop "endloop" 0 0 Later,
    30 Label "label" 0 1 Later,
    31 Dcl "dcl" 1 0 All,
    32 Pow "pow" 1 2 Later,
    33 Crs "crs" 1 2 Later,
    34 Sgn "sgn" 1 1 Later,
    35 Abs "abs" 1 1 Later,
    36 Nrm "nrm" 1 1 Later,
    37 Sincos "sincos" 1 1 Later,
    38 Rep "rep" 0 1 Later,
    39 Endrep "endrep" 0 0 Later,
    40 If "if" 0 1 Later,
    41 Ifc "if" 0 2 Later,
    42 Else "else" 0 0 Later,
    43 Endif "endif" 0 0 Later,
    44 Break "break" 0 0 Later,
    45 Breakc "break" 0 2 Later,
    46 Mova "mova" 1 1 Vertex,
    47 Defb "defb" 1 0 Later,
    48 Defi "defi" 1 0 Later,
    64 Texcrd "texcrd" 1 1 Ps1x,
    65 Texkill "texkill" 1 0 Pixel,
    66 Texld "texld" 1 2 Pixel,
    67 Texbem "texbem" 1 1 Stages,
    68 Texbeml "texbeml" 1 1 Stages,
    69 Texreg2ar "texreg2ar" 1 1 Stages,
    70 Texreg2gb "texreg2gb" 1 1 Stages,
    71 Texm3x2pad "texm3x2pad" 1 1 Stages,
    72 Texm3x2tex "texm3x2tex" 1 1 Stages,
    73 Texm3x3pad "texm3x3pad" 1 1 Stages,
    74 Texm3x3tex "texm3x3tex" 1 1 Stages,
    76 Texm3x3spec "texm3x3spec" 1 2 Stages,
    77 Texm3x3vspec "texm3x3vspec" 1 1 Stages,
    78 Expp "expp" 1 1 All,
    79 Logp "logp" 1 1 All,
    80 Cnd "cnd" 1 3 Pixel,
    81 Def "def" 1 0 All,
    82 Texreg2rgb "texreg2rgb" 1 1 Stages,
    83 Texdp3tex "texdp3tex" 1 1 Stages,
    84 Texm3x2depth "texm3x2depth" 1 1 Stages,
    85 Texdp3 "texdp3" 1 1 Stages,
    86 Texm3x3 "texm3x3" 1 1 Stages,
    87 Texdepth "texdepth" 1 0 Ps14,
    88 Cmp "cmp" 1 3 Pixel,
    89 Bem "bem" 1 2 Ps14,
    90 Dp2add "dp2add" 1 3 Later,
    91 Dsx "dsx" 1 1 Pixel,
    92 Dsy "dsy" 1 1 Pixel,
    93 Texldd "texldd" 1 4 Later,
    94 Setp "setp" 1 2 Later,
    95 Texldl "texldl" 1 2 Later,
    96 Breakp "breakp" 0 1 Later,
    0xfffd Phase "phase" 0 0 Ps14,
    0xfffe Comment "comment" 0 0 All,
}
