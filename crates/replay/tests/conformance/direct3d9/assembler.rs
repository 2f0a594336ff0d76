//! Assembles the syntax of Direct3D 9's listings. A `;` ends an instruction, as a line does.

use shaderd_d3d::d3d9::decode::{Modifier, Name, Opcode, Register, Usage, Version};
use strum::VariantArray;

const PARAMETER: u32 = 1 << 31;
const COMPARISONS: [&str; 6] = ["gt", "eq", "ge", "lt", "ne", "le"];

pub fn assemble(text: &str) -> Vec<u8> {
    let mut lines = text.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let profile: Vec<_> = lines.next().unwrap().split('_').collect();
    let kind = if profile[0] == "vs" { 0xfe } else { 0xff };
    let minor = if profile[2] == "x" { 1 } else { profile[2].parse().unwrap() };
    let mut code = vec![minor, profile[1].parse().unwrap(), kind, 0xff];
    let version = Version::of(&code).unwrap();
    let tokens = lines.flat_map(|line| instruction(line, version));
    code.extend(tokens.chain([0xffff]).flat_map(u32::to_le_bytes));
    code
}

fn instruction(line: &str, version: Version) -> Vec<u32> {
    let (coissued, line) = line.strip_prefix("+ ").map_or((0, line), |rest| (1, rest));
    let predicated = line.strip_prefix('(').and_then(|rest| rest.split_once(") "));
    let line = predicated.map_or(line, |(_, rest)| rest);
    let (head, operands) = line.split_once(' ').unwrap_or((line, ""));
    let mut operands = operands.split(", ").filter(|operand| !operand.is_empty());
    let (mnemonic, suffixes) = head.split_once('_').unwrap_or((head, ""));

    let (mut control, mut modifiers, mut declaration) = (0, 0, PARAMETER);
    for suffix in suffixes.split_terminator('_') {
        let scale = || suffix[1..].parse::<u32>().unwrap().ilog2();
        match (suffix, COMPARISONS.iter().position(|&name| name == suffix)) {
            (_, Some(position)) => control = position as u32 + 1,
            ("sat", _) => modifiers |= 1 << 20,
            ("pp", _) => modifiers |= 2 << 20,
            ("centroid", _) => modifiers |= 4 << 20,
            ("x2" | "x4" | "x8", _) => modifiers |= scale() << 24,
            ("d2" | "d4" | "d8", _) => modifiers |= (16 - scale()) << 24,
            _ => declaration |= declared(suffix),
        }
    }
    let (opcode, control) = match (mnemonic, control) {
        ("texldp", _) => (Opcode::Texld, 1),
        ("texldb", _) => (Opcode::Texld, 2),
        ("if", 1..) => (Opcode::Ifc, control),
        ("break", 1..) => (Opcode::Breakc, control),
        _ => {
            (*Opcode::VARIANTS.iter().find(|it| it.mnemonic(version) == mnemonic).unwrap(), control)
        }
    };

    let mut body = Vec::from_iter((opcode == Opcode::Dcl).then_some(declaration));
    if opcode.has_destination() {
        let (text, axes) = split_axes(operands.next().unwrap());
        let mask = axes.map_or(0xf, |axes| axes.iter().map(|axis| 1 << axis).sum());
        body.extend(register(text, modifiers | mask << 16, version));
    }
    body.extend(predicated.into_iter().flat_map(|(predicate, _)| source(predicate, version)));
    for operand in operands {
        match opcode {
            Opcode::Def => body.push(operand.parse::<f32>().unwrap().to_bits()),
            Opcode::Defi => body.push(operand.parse::<i32>().unwrap() as u32),
            Opcode::Defb => body.push(operand.parse::<bool>().unwrap().into()),
            _ => body.extend(source(operand, version)),
        }
    }
    let length = if version.major == 1 { 0 } else { body.len() as u32 };
    let flags = u32::from(predicated.is_some()) << 28 | coissued << 30;
    [vec![opcode as u32 | control << 16 | length << 24 | flags], body].concat()
}

/// What a suffix of `dcl` puts in its token.
fn declared(suffix: &str) -> u32 {
    if let Some(position) = ["2d", "cube", "volume"].iter().position(|&name| name == suffix) {
        return (position as u32 + 2) << 27;
    }
    let (name, index) = split_number(suffix);
    let usage = Usage::VARIANTS.iter().find(|&usage| name.eq_ignore_ascii_case(usage.into()));
    *usage.unwrap() as u32 | index << 16
}

fn split_number(text: &str) -> (&str, u32) {
    let name = text.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (name, text[name.len()..].parse().unwrap_or(0))
}

fn split_axes(text: &str) -> (&str, Option<Vec<u32>>) {
    match text.rsplit_once('.').filter(|_| !text.ends_with(']')) {
        Some((rest, axes)) => {
            (rest, Some(axes.chars().map(|axis| "xyzw".find(axis).unwrap() as u32).collect()))
        }
        None => (text, None),
    }
}

fn source(text: &str, version: Version) -> Vec<u32> {
    let (text, axes) = split_axes(text);
    let axes = axes.unwrap_or(vec![0, 1, 2, 3]);
    let swizzle: u32 = (0..4).map(|place| axes[place.min(axes.len() - 1)] << (2 * place)).sum();
    let (name, index) = text.split_at(text.find('[').unwrap_or(text.len()));
    let stripped = Modifier::VARIANTS.iter().filter_map(|&modifier| {
        let (before, after) = modifier.affixes();
        Some((modifier, name.strip_prefix(before)?.strip_suffix(after)?))
    });
    let (modifier, name) = stripped.min_by_key(|(_, name)| name.len()).unwrap();
    register(&format!("{name}{index}"), (modifier as u32) << 24 | swizzle << 16, version)
}

/// The register's token with `fields`, and then that of its index.
fn register(text: &str, fields: u32, version: Version) -> Vec<u32> {
    let (text, index) =
        text.split_once('[').map_or((text, None), |(a, b)| (a, b.strip_suffix(']')));
    let special = Name::SPECIAL.iter().find(|(_, name)| *name == text);
    let Name { register, number } = special.map(|&(name, _)| name).unwrap_or_else(|| {
        let (prefix, number) = split_number(text);
        Register::VARIANTS.iter().find(|&it| prefix == <&str>::from(it)).unwrap().at(number)
    });
    let kind: u32 = match register {
        Register::Temp => 0,
        Register::Input => 1,
        Register::Float if number < 2048 => 2,
        Register::Float => 10 + number / 2048,
        Register::Address | Register::Texture => 3,
        Register::Rasteriser => 4,
        Register::VertexColor => 5,
        Register::TexCoord | Register::Output => 6,
        Register::Integer => 7,
        Register::Target => 8,
        Register::Depth => 9,
        Register::Sampler => 10,
        Register::Bool => 14,
        Register::Loop => 15,
        Register::Misc => 17,
        Register::Label => 18,
        Register::Predicate => 19,
    };
    let place = (kind & 7) << 28 | (kind >> 3) << 11 | (number % 2048);
    let token = PARAMETER | place | u32::from(index.is_some()) << 13 | fields;
    let index = index.filter(|_| version.major > 1).map(|index| source(index, version));
    [vec![token], index.unwrap_or_default()].concat()
}
