//! The SM 5.3 instruction set. Each encoding is a value and a mask over a word's top 16 bits.

use strum::VariantArray;

/// Where an instruction's variable operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The opcode has one encoding, or this is its bound one.
    Only,
    Register,
    /// The second source is in a constant buffer.
    Constant,
    /// The third source is in a constant buffer, and the second takes its register field.
    ConstantC,
    Immediate,
    /// The texture's handle is in a register.
    Bindless,
}

struct Encoding {
    opcode: Opcode,
    form: Form,
    value: u16,
    mask: u16,
}

macro_rules! opcodes {
    ($($name:ident $mnemonic:literal [$($form:ident $value:literal / $mask:literal),*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
        pub enum Opcode {
            $($name,)*
        }

        impl Opcode {
            pub fn mnemonic(self) -> &'static str {
                match self {
                    $(Self::$name => $mnemonic,)*
                }
            }
        }

        const ENCODINGS: &[Encoding] = &[
            $($(Encoding { opcode: Opcode::$name, form: Form::$form, value: $value, mask: $mask },)*)*
        ];
    };
}

/// No encoding looks at the lowest three of the 16 bits.
const IGNORED_BITS: u32 = 3;
const UNKNOWN: u16 = u16::MAX;

/// The encoding for each prefix. Where two match, the one that fixes more bits wins.
static BY_PREFIX: [u16; 1 << (16 - IGNORED_BITS)] = {
    let mut table = [UNKNOWN; 1 << (16 - IGNORED_BITS)];
    let mut row = 0;
    while row < ENCODINGS.len() {
        let Encoding { value, mask, .. } = ENCODINGS[row];
        let free = !mask >> IGNORED_BITS;
        let mut subset = free;
        loop {
            let entry = &mut table[(value >> IGNORED_BITS | subset) as usize];
            let rival =
                if *entry == UNKNOWN { 0 } else { ENCODINGS[*entry as usize].mask.count_ones() };
            assert!(rival != mask.count_ones(), "two encodings clash");
            if rival < mask.count_ones() {
                *entry = row as u16;
            }
            if subset == 0 {
                break;
            }
            subset = (subset - 1) & free;
        }
        row += 1;
    }
    table
};

pub(super) fn look_up(word: u64) -> Option<(Opcode, Form)> {
    let encoding = ENCODINGS.get(usize::from(BY_PREFIX[(word >> (48 + IGNORED_BITS)) as usize]))?;
    Some((encoding.opcode, encoding.form))
}

opcodes! {
    Al2p "AL2P" [Only 0xefa0/0xfff8],
    Ald "ALD" [Only 0xefd8/0xfff8],
    Ast "AST" [Only 0xeff0/0xfff8],
    Atom "ATOM" [Only 0xed00/0xff00],
    AtomCas "ATOM.CAS" [Only 0xeef0/0xfff0],
    Atoms "ATOMS" [Only 0xec00/0xff00],
    AtomsCas "ATOMS.CAS" [Only 0xee00/0xff00],
    B2r "B2R" [Only 0xf0b8/0xfff8],
    Bar "BAR" [Only 0xf0a8/0xfff8],
    Bfe "BFE" [Register 0x5c00/0xfff8, Constant 0x4c00/0xfff8, Immediate 0x3800/0xfef8],
    Bfi "BFI" [Register 0x5bf0/0xfff8, ConstantC 0x53f0/0xfff8, Constant 0x4bf0/0xfff8, Immediate 0x36f0/0xfef8],
    Bpt "BPT" [Only 0xe3a0/0xfff0],
    Bra "BRA" [Only 0xe240/0xfff0],
    Brk "BRK" [Only 0xe340/0xfff0],
    Brx "BRX" [Only 0xe250/0xfff0],
    Cal "CAL" [Only 0xe260/0xfff0],
    Cctl "CCTL" [Only 0xef60/0xffe0],
    Cctll "CCTLL" [Only 0xef80/0xffe0],
    Cctlt "CCTLT" [Only 0xebf0/0xfff8],
    Cont "CONT" [Only 0xe350/0xfff0],
    Cs2r "CS2R" [Only 0x50c8/0xfff8],
    Cset "CSET" [Only 0x5098/0xfff8],
    Csetp "CSETP" [Only 0x50a0/0xfff8],
    Dadd "DADD" [Register 0x5c70/0xfff8, Constant 0x4c70/0xfff8, Immediate 0x3870/0xfef8],
    Depbar "DEPBAR" [Only 0xf0f0/0xfff8],
    Dfma "DFMA" [Register 0x5b70/0xfff0, ConstantC 0x5370/0xfff0, Constant 0x4b70/0xfff0, Immediate 0x3670/0xfef0],
    Dmnmx "DMNMX" [Register 0x5c50/0xfff8, Constant 0x4c50/0xfff8, Immediate 0x3850/0xfef8],
    Dmul "DMUL" [Register 0x5c80/0xfff8, Constant 0x4c80/0xfff8, Immediate 0x3880/0xfef8],
    Dset "DSET" [Register 0x5900/0xff80, Constant 0x4900/0xff80, Immediate 0x3200/0xfe80],
    Dsetp "DSETP" [Register 0x5b80/0xfff0, Constant 0x4b80/0xfff0, Immediate 0x3680/0xfef0],
    Exit "EXIT" [Only 0xe300/0xfff0],
    F2f "F2F" [Register 0x5ca8/0xfff8, Constant 0x4ca8/0xfff8, Immediate 0x38a8/0xfef8],
    F2i "F2I" [Register 0x5cb0/0xfff8, Constant 0x4cb0/0xfff8, Immediate 0x38b0/0xfef8],
    Fadd "FADD" [Register 0x5c58/0xfff8, Constant 0x4c58/0xfff8, Immediate 0x3858/0xfef8],
    FaddImm32 "FADD32I" [Only 0x0800/0xfc00],
    Fchk "FCHK" [Register 0x5c88/0xfff8, Constant 0x4c88/0xfff8, Immediate 0x3888/0xfef8],
    Fcmp "FCMP" [Register 0x5ba0/0xfff0, ConstantC 0x53a0/0xfff0, Constant 0x4ba0/0xfff0, Immediate 0x36a0/0xfef0],
    Ffma "FFMA" [Register 0x5980/0xff80, ConstantC 0x5180/0xff80, Constant 0x4980/0xff80, Immediate 0x3280/0xfe80],
    FfmaImm32 "FFMA32I" [Only 0x0c00/0xfc00],
    Flo "FLO" [Register 0x5c30/0xfff8, Constant 0x4c30/0xfff8, Immediate 0x3830/0xfef8],
    Fmnmx "FMNMX" [Register 0x5c60/0xfff8, Constant 0x4c60/0xfff8, Immediate 0x3860/0xfef8],
    Fmul "FMUL" [Register 0x5c68/0xfff8, Constant 0x4c68/0xfff8, Immediate 0x3868/0xfef8],
    FmulImm32 "FMUL32I" [Only 0x1e00/0xff00],
    Fset "FSET" [Register 0x5800/0xff00, Constant 0x4800/0xff00, Immediate 0x3000/0xfe00],
    Fsetp "FSETP" [Register 0x5bb0/0xfff0, Constant 0x4bb0/0xfff0, Immediate 0x36b0/0xfef0],
    Fswzadd "FSWZADD" [Only 0x50f8/0xfff8],
    Getcrsptr "GETCRSPTR" [Only 0xe2c0/0xfff0],
    Getlmembase "GETLMEMBASE" [Only 0xe2d0/0xfff0],
    Hadd2 "HADD2" [Register 0x5d10/0xfff8, Constant 0x7a80/0xfe80, Immediate 0x7a00/0xfe80],
    Hadd2Imm32 "HADD2_32I" [Only 0x2c00/0xfe00],
    Hfma2 "HFMA2" [Register 0x5d00/0xfff8, ConstantC 0x6080/0xf880, Constant 0x7080/0xf880, Immediate 0x7000/0xf880],
    Hfma2Imm32 "HFMA2_32I" [Only 0x2800/0xfe00],
    Hmul2 "HMUL2" [Register 0x5d08/0xfff8, Constant 0x7880/0xfe80, Immediate 0x7800/0xfe80],
    Hmul2Imm32 "HMUL2_32I" [Only 0x2a00/0xfe00],
    Hset2 "HSET2" [Register 0x5d18/0xfff8, Constant 0x7c80/0xfe80, Immediate 0x7c00/0xfe80],
    Hsetp2 "HSETP2" [Register 0x5d20/0xfff8, Constant 0x7e80/0xfe80, Immediate 0x7e00/0xfe80],
    I2f "I2F" [Register 0x5cb8/0xfff8, Constant 0x4cb8/0xfff8, Immediate 0x38b8/0xfef8],
    I2i "I2I" [Register 0x5ce0/0xfff8, Constant 0x4ce0/0xfff8, Immediate 0x38e0/0xfef8],
    Iadd "IADD" [Register 0x5c10/0xfff8, Constant 0x4c10/0xfff8, Immediate 0x3810/0xfef8],
    Iadd3 "IADD3" [Register 0x5cc0/0xfff0, Constant 0x4cc0/0xfff0, Immediate 0x38c0/0xfef0],
    IaddImm32 "IADD32I" [Only 0x1c00/0xfe00],
    Icmp "ICMP" [Register 0x5b40/0xfff0, ConstantC 0x5340/0xfff0, Constant 0x4b40/0xfff0, Immediate 0x3640/0xfef0],
    Ide "IDE" [Only 0xe390/0xfff0],
    Idp "IDP" [Register 0x53f8/0xfff8, Immediate 0x53d8/0xfff8],
    Imad "IMAD" [Register 0x5a00/0xff80, ConstantC 0x5200/0xff80, Constant 0x4a00/0xff80, Immediate 0x3400/0xfe80],
    ImadImm32 "IMAD32I" [Only 0x8000/0xfc00],
    Imadsp "IMADSP" [Register 0x5a80/0xff80, ConstantC 0x5280/0xff80, Constant 0x4a80/0xff80, Immediate 0x3480/0xfe80],
    Imnmx "IMNMX" [Register 0x5c20/0xfff8, Constant 0x4c20/0xfff8, Immediate 0x3820/0xfef8],
    Imul "IMUL" [Register 0x5c38/0xfff8, Constant 0x4c38/0xfff8, Immediate 0x3838/0xfef8],
    ImulImm32 "IMUL32I" [Only 0x1f00/0xff00],
    Ipa "IPA" [Only 0xe000/0xff00],
    Isberd "ISBERD" [Only 0xefd0/0xfff8],
    Iscadd "ISCADD" [Register 0x5c18/0xfff8, Constant 0x4c18/0xfff8, Immediate 0x3818/0xfef8],
    IscaddImm32 "ISCADD32I" [Only 0x1400/0xfc00],
    Iset "ISET" [Register 0x5b50/0xfff0, Constant 0x4b50/0xfff0, Immediate 0x3650/0xfef0],
    Isetp "ISETP" [Register 0x5b60/0xfff0, Constant 0x4b60/0xfff0, Immediate 0x3660/0xfef0],
    Jcal "JCAL" [Only 0xe220/0xfff0],
    Jmp "JMP" [Only 0xe210/0xfff0],
    Jmx "JMX" [Only 0xe200/0xfff0],
    Kil "KIL" [Only 0xe330/0xfff0],
    Ld "LD" [Only 0x8000/0xe000],
    Ldc "LDC" [Only 0xef90/0xfff8],
    Ldg "LDG" [Only 0xeed0/0xfff8],
    Ldl "LDL" [Only 0xef40/0xfff8],
    Lds "LDS" [Only 0xef48/0xfff8],
    Lea "LEA" [Register 0x5bd0/0xfff8, Constant 0x4bd0/0xfff0, Immediate 0x36d0/0xfef8],
    LeaHi "LEA.HI" [Register 0x5bd8/0xfff8, Constant 0x1800/0xfc00],
    Lepc "LEPC" [Only 0x50d0/0xfff8],
    Longjmp "LONGJMP" [Only 0xe310/0xfff0],
    Lop "LOP" [Register 0x5c40/0xfff8, Constant 0x4c40/0xfff8, Immediate 0x3840/0xfef8],
    Lop3 "LOP3" [Register 0x5be0/0xfff8, Constant 0x0200/0xfe00, Immediate 0x3c00/0xfc00],
    LopImm32 "LOP32I" [Only 0x0400/0xfc00],
    Membar "MEMBAR" [Only 0xef98/0xfff8],
    Mov "MOV" [Register 0x5c98/0xfff8, Constant 0x4c98/0xfff8, Immediate 0x3898/0xfef8],
    MovImm32 "MOV32I" [Only 0x0100/0xfff0],
    Mufu "MUFU" [Only 0x5080/0xfff8],
    Nop "NOP" [Only 0x50b0/0xfff8],
    Out "OUT" [Register 0xfbe0/0xfff8, Constant 0xebe0/0xfff8, Immediate 0xf6e0/0xfef8],
    P2r "P2R" [Register 0x5ce8/0xfff8, Constant 0x4ce8/0xfff8, Immediate 0x38e8/0xfef8],
    Pbk "PBK" [Only 0xe2a0/0xfff0],
    Pcnt "PCNT" [Only 0xe2b0/0xfff0],
    Pexit "PEXIT" [Only 0xe230/0xfff0],
    Pixld "PIXLD" [Only 0xefe8/0xfff8],
    Plongjmp "PLONGJMP" [Only 0xe280/0xfff0],
    Popc "POPC" [Register 0x5c08/0xfff8, Constant 0x4c08/0xfff8, Immediate 0x3808/0xfef8],
    Pret "PRET" [Only 0xe270/0xfff0],
    Prmt "PRMT" [Register 0x5bc0/0xfff0, ConstantC 0x53c0/0xfff0, Constant 0x4bc0/0xfff0, Immediate 0x36c0/0xfef0],
    Pset "PSET" [Only 0x5088/0xfff8],
    Psetp "PSETP" [Only 0x5090/0xfff8],
    R2b "R2B" [Only 0xf0c0/0xfff8],
    R2p "R2P" [Register 0x5cf0/0xfff8, Constant 0x4cf0/0xfff8, Immediate 0x38f0/0xfef8],
    Ram "RAM" [Only 0xe380/0xfff0],
    Red "RED" [Only 0xebf8/0xfff8],
    Ret "RET" [Only 0xe320/0xfff0],
    Rro "RRO" [Register 0x5c90/0xfff8, Constant 0x4c90/0xfff8, Immediate 0x3890/0xfef8],
    Rtt "RTT" [Only 0xe360/0xfff0],
    S2r "S2R" [Only 0xf0c8/0xfff8],
    Sam "SAM" [Only 0xe370/0xfff0],
    Sel "SEL" [Register 0x5ca0/0xfff8, Constant 0x4ca0/0xfff8, Immediate 0x38a0/0xfef8],
    Setcrsptr "SETCRSPTR" [Only 0xe2e0/0xfff0],
    Setlmembase "SETLMEMBASE" [Only 0xe2f0/0xfff0],
    ShfL "SHF.L" [Register 0x5bf8/0xfff8, Immediate 0x36f8/0xfef8],
    ShfR "SHF.R" [Register 0x5cf8/0xfff8, Immediate 0x38f8/0xfef8],
    Shfl "SHFL" [Only 0xef10/0xfff8],
    Shl "SHL" [Register 0x5c48/0xfff8, Constant 0x4c48/0xfff8, Immediate 0x3848/0xfef8],
    Shr "SHR" [Register 0x5c28/0xfff8, Constant 0x4c28/0xfff8, Immediate 0x3828/0xfef8],
    Ssy "SSY" [Only 0xe290/0xfff0],
    St "ST" [Only 0xa000/0xe000],
    Stg "STG" [Only 0xeed8/0xfff8],
    Stl "STL" [Only 0xef50/0xfff8],
    Stp "STP" [Only 0xeea0/0xfff8],
    Sts "STS" [Only 0xef58/0xfff8],
    Suatom "SUATOM" [Only 0xea00/0xff80],
    SuatomCas "SUATOM.CAS" [Only 0xea80/0xff80],
    Suld "SULD" [Only 0xeb00/0xffe0],
    Sured "SURED" [Only 0xeb40/0xffe0],
    Sust "SUST" [Only 0xeb20/0xffe0],
    Sync "SYNC" [Only 0xf0f8/0xfff8],
    Tex "TEX" [Only 0xc000/0xf800, Bindless 0xde80/0xffc0],
    Texs "TEXS" [Only 0xd000/0xf600],
    Tld "TLD" [Only 0xdc00/0xff00, Bindless 0xdd00/0xff00],
    Tld4 "TLD4" [Only 0xc800/0xfc00, Bindless 0xdec0/0xffc0],
    Tld4s "TLD4S" [Only 0xdf00/0xff40],
    Tlds "TLDS" [Only 0xd200/0xf600],
    Tmml "TMML" [Only 0xdf58/0xfff8, Bindless 0xdf60/0xfff8],
    Txa "TXA" [Only 0xdf40/0xfff8],
    Txd "TXD" [Only 0xde00/0xffc0, Bindless 0xde40/0xffc0],
    Txq "TXQ" [Only 0xdf48/0xfff8, Bindless 0xdf50/0xfff8],
    Vabsdiff "VABSDIFF" [Only 0x5400/0xff00],
    Vabsdiff4 "VABSDIFF4" [Only 0x5000/0xff80],
    Vadd "VADD" [Only 0x2000/0xfc00],
    Vmad "VMAD" [Only 0x5f00/0xff00],
    Vmnmx "VMNMX" [Only 0x3a00/0xfe00],
    Vote "VOTE" [Only 0x50d8/0xfff8],
    VoteVtg "VOTE.VTG" [Only 0x50e0/0xfff8],
    Vset "VSET" [Only 0x4000/0xfe00],
    Vsetp "VSETP" [Only 0x50f0/0xfff8],
    Vshl "VSHL" [Only 0x5700/0xff00],
    Vshr "VSHR" [Only 0x5600/0xff00],
    Xmad "XMAD" [Register 0x5b00/0xffc0, ConstantC 0x5100/0xff80, Constant 0x4e00/0xfe00, Immediate 0x3600/0xfec0],
}
