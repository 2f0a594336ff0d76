//! Assembles DXBC from a text close to FXC's listings, for what the corpus does not hold.
//!
//! A line is `mnemonic[:control] operand, ...`. `control` is in hexadecimal and goes into the opcode
//! token from bit 11 up; `_sat`, `_z` and `_nz` set their bits. A bare number is a token of its own.
//! `@DT` after the mnemonic repeats a resource's dimension and return type, a digit each, and `~`
//! before an operand makes it non-uniform.

use shaderd_d3d::decode::{Opcode, Register};
use strum::VariantArray;

/// Name, component type (1 uint, 2 sint, 3 float), register and mask.
pub type Element = (&'static str, u32, u32, u8);

pub fn assemble(text: &str) -> Vec<u8> {
    assemble_with(text, &[], &[])
}

pub fn assemble_with(text: &str, inputs: &[Element], outputs: &[Element]) -> Vec<u8> {
    let mut lines = text.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let profile = lines.next().unwrap();
    let kind = ["ps", "vs", "gs", "hs", "ds", "cs"]
        .iter()
        .position(|kind| profile.starts_with(kind))
        .unwrap();
    let model = u32::from_str_radix(&profile[2..].replace('_', ""), 16).unwrap();
    let mut tokens = vec![(kind as u32) << 16 | model, 0];
    tokens.extend(lines.flat_map(instruction));
    tokens[1] = tokens.len() as u32;
    container(&[
        (b"ISGN", signature(inputs)),
        (b"OSGN", signature(outputs)),
        (b"SHEX", bytes(&tokens)),
    ])
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The checksum is left at zero.
pub fn container(chunks: &[(&[u8; 4], Vec<u8>)]) -> Vec<u8> {
    let (mut offsets, mut body) = (Vec::new(), Vec::new());
    let start = 32 + 4 * chunks.len();
    for (tag, contents) in chunks {
        offsets.push((start + body.len()) as u32);
        body.extend([&tag[..], &bytes(&[contents.len() as u32]), contents].concat());
    }
    let header = bytes(&[0, 0, 0, 0, 1, (start + body.len()) as u32, chunks.len() as u32]);
    [b"DXBC".to_vec(), header, bytes(&offsets), body].concat()
}

fn signature(elements: &[Element]) -> Vec<u8> {
    let (mut words, mut names) = (vec![elements.len() as u32, 8], Vec::new());
    for &(name, component_type, register, mask) in elements {
        words.extend([
            (8 + 24 * elements.len() + names.len()) as u32,
            0,
            (name == "SV_Position").into(),
            component_type,
            register,
            mask.into(),
        ]);
        names.extend(name.bytes().chain([0]));
    }
    names.resize(names.len().next_multiple_of(4), 0);
    [bytes(&words), names].concat()
}

fn instruction(line: &str) -> Vec<u32> {
    let (head, operands) = line.split_once(' ').unwrap_or((line, ""));
    let (head, view) = head.split_once('@').unwrap_or((head, ""));
    let (name, control) = head.split_once(':').unwrap_or((head, "0"));
    let find = |name: &str| {
        Opcode::VARIANTS
            .iter()
            .find(|opcode| opcode.mnemonic() == name)
            .map(|&opcode| opcode as u32)
    };
    let suffixes = [("", 0), ("_sat", 1 << 13), ("_nz", 1 << 18), ("_z", 0)];
    let token =
        suffixes.iter().find_map(|(suffix, bit)| Some(find(name.strip_suffix(suffix)?)? | bit));
    let mut tokens = vec![
        token.unwrap_or_else(|| panic!("no {name}"))
            | u32::from_str_radix(control, 16).unwrap() << 11,
    ];

    if let Ok(view) = u32::from_str_radix(view, 16) {
        tokens[0] |= 1 << 31;
        tokens.extend([(1 << 31) | ((view >> 4) << 6) | 2, ((view & 0xf) << 6) | 3]);
    }

    let operands = operands.split(", ").filter(|text| !text.is_empty());
    let two_destinations =
        ["imul", "umul", "udiv", "uaddc", "usubb", "swapc", "sincos"].contains(&name);
    let is_test = name.ends_with("_z") || name.ends_with("_nz") || name == "switch";
    let destinations =
        if two_destinations { 2 } else { usize::from(!is_test || name == "round_z") };
    tokens
        .extend(operands.enumerate().flat_map(|(index, text)| operand(text, index < destinations)));
    if name == "customdata" {
        tokens.insert(1, tokens.len() as u32 + 1);
    } else {
        tokens[0] |= (tokens.len() as u32) << 24;
    }
    tokens
}

fn literal(text: &str) -> u32 {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None => text
            .parse::<i64>()
            .map_or_else(|_| text.parse::<f32>().unwrap().to_bits(), |integer| integer as u32),
    }
}

fn operand(text: &str, is_destination: bool) -> Vec<u32> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return vec![literal(text)];
    }
    let modifiers = [('-', 0), ('|', 1), ('~', 11)]
        .map(|(sign, bit)| u32::from(text.starts_with(sign) || text.ends_with(sign)) << bit);
    let modifiers: u32 = modifiers.iter().sum();
    let mut tokens = plain_operand(text.trim_matches(['-', '|', '~']), is_destination);
    if modifiers != 0 {
        tokens[0] |= 1 << 31;
        tokens.insert(1, 1 | modifiers << 6);
    }
    tokens
}

fn plain_operand(text: &str, is_destination: bool) -> Vec<u32> {
    if let Some(list) = text.strip_prefix("l(").or(text.strip_prefix("d(")) {
        let parts = list.trim_end_matches(')').split(',');
        let double = |part: &str| {
            [0, 32].map(|shift| (part.parse::<f64>().unwrap().to_bits() >> shift) as u32)
        };
        let (register, words): (_, Vec<u32>) = match text.starts_with('d') {
            true => (Register::Immediate64, parts.flat_map(double).collect()),
            false => (Register::Immediate32, parts.map(literal).collect()),
        };
        return [(register as u32) << 12 | if words.len() == 4 { 2 } else { 1 }]
            .into_iter()
            .chain(words)
            .collect();
    }

    let (name, letters) =
        text.rsplit_once('.').filter(|(_, letters)| !letters.contains(']')).unwrap_or((text, ""));
    let components: Vec<u32> =
        letters.chars().map(|letter| "xyzw".find(letter).unwrap() as u32).collect();
    let selection = match components[..] {
        [] => 0,
        _ if is_destination => 2 | components.iter().map(|component| 16 << component).sum::<u32>(),
        [only] => 2 | 2 << 2 | only << 4,
        _ => 2 | 1 << 2 | (0..4).map(|index| components[index] << (4 + 2 * index)).sum::<u32>(),
    };
    let (prefix, indices) =
        name.split_at(name.find(|letter: char| !letter.is_alphabetic()).unwrap_or(name.len()));
    let mut tokens = vec![selection | (register(prefix) as u32) << 12];
    for (dimension, index) in
        indices.split(['[', ']']).filter(|index| !index.is_empty()).enumerate()
    {
        tokens[0] += 1 << 20;
        let (relative, offset) = index
            .split_once('+')
            .map_or((None, index), |(relative, offset)| (Some(relative), offset));
        tokens.push(literal(offset));
        if let Some(relative) = relative {
            tokens[0] |= 3 << (22 + 3 * dimension);
            tokens.extend(operand(relative, false));
        }
    }
    tokens
}

fn register(prefix: &str) -> Register {
    match prefix {
        "r" => Register::Temp,
        "v" => Register::Input,
        "o" => Register::Output,
        "x" => Register::IndexableTemp,
        "s" => Register::Sampler,
        "t" => Register::Resource,
        "u" => Register::Uav,
        "g" => Register::SharedMemory,
        "cb" => Register::ConstantBuffer,
        "m" => Register::Stream,
        "fb" => Register::FunctionBody,
        "fp" => Register::Interface,
        "vicp" => Register::InputControlPoint,
        "vocp" => Register::OutputControlPoint,
        "vpc" => Register::PatchConstant,
        "icb" => Register::ImmediateConstantBuffer,
        _ => {
            let mut all = (0..=u8::MAX).filter_map(Register::from_repr);
            all.find(|register| format!("{register:?}").eq_ignore_ascii_case(prefix)).unwrap()
        }
    }
}
