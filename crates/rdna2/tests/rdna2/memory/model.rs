//! What a load, a store or an atomic does, going by its name alone.

/// `data` is four registers, which are also the destination. `memory` starts at the address.
pub fn access(mnemonic: &str, data: &mut [u32], memory: &mut [u8]) {
    let parts: Vec<_> = mnemonic.split('_').skip(1).filter(|&part| part != "atomic").collect();
    let has = |part| parts.contains(&part);
    let registers: Vec<_> = data.iter().flat_map(|word| word.to_le_bytes()).collect();
    let half = if has("hi") { 2 } else { 0 };
    let mut result = registers.clone();
    match parts[0] {
        "load" | "read" => {
            let (size, signed) = unit(parts[1]);
            let fill = if signed && memory[size - 1] >= 0x80 { 0xff } else { 0 };
            result[half..][..if has("d16") { 2 } else { size.max(4) }].fill(fill);
            result[half..][..size].copy_from_slice(&memory[..size]);
        }
        "store" | "write" => {
            let size = unit(parts[1]).0;
            memory[..size].copy_from_slice(&registers[half..][..size]);
        }
        name => {
            let (ty, is_share) = (parts[parts.len() - 1], mnemonic.starts_with("ds"));
            let size = if ty == "x2" || ty.ends_with("64") { 8 } else { 4 };
            // A data share names the type last, and the others first.
            let name = match (is_share, name, &ty[..1]) {
                (true, "min" | "max", "i") => format!("s{name}"),
                (true, "min" | "max" | "add" | "cmpst", "f") => format!("f{name}"),
                _ => name.to_owned(),
            };
            let read = |bytes: &[u8]| {
                bytes[..size].iter().rev().fold(0, |x, &byte| x << 8 | u64::from(byte))
            };
            let new = update(&name, size, [&memory[..], &registers, &registers[size..]].map(read));
            if !is_share || has("rtn") {
                result[..size].copy_from_slice(&memory[..size]);
            }
            memory[..size].copy_from_slice(&new.to_le_bytes()[..size]);
        }
    }
    data.iter_mut()
        .zip(result.as_chunks().0)
        .for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
}

/// Its bytes, and whether it is signed.
pub fn unit(name: &str) -> (usize, bool) {
    let size = match name {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
        "dwordx2" | "b64" => 8,
        "dwordx3" | "b96" => 12,
        "dwordx4" | "b128" => 16,
        _ => 4,
    };
    (size, ["sbyte", "sshort", "i8", "i16"].contains(&name))
}

fn update(name: &str, size: usize, [old, x, y]: [u64; 3]) -> u64 {
    let signed = |bits: u64| if size == 8 { bits as i64 } else { (bits as i32).into() };
    let float = |bits: u64| {
        if size == 8 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
    };
    let pick = |condition: bool, new: u64| if condition { new } else { old };
    match name {
        "swap" | "wrxchg" => x,
        "add" => old.wrapping_add(x),
        "sub" => old.wrapping_sub(x),
        "rsub" => x.wrapping_sub(old),
        "csub" => old.saturating_sub(x),
        "and" => old & x,
        "or" => old | x,
        "xor" => old ^ x,
        "mskor" => old & !x | y,
        "min" | "umin" => old.min(x),
        "max" | "umax" => old.max(x),
        "smin" => pick(signed(x) < signed(old), x),
        "smax" => pick(signed(x) > signed(old), x),
        "fmin" => pick(float(x) < float(old), x),
        "fmax" => pick(float(x) > float(old), x),
        "fadd" => ((float(old) + float(x)) as f32).to_bits().into(),
        "inc" if old >= x => 0,
        "inc" => old + 1,
        "dec" if old == 0 || old > x => x,
        "dec" => old - 1,
        "wrap" if old >= x => old - x,
        "wrap" => old + y,
        "cmpswap" => pick(old == y, x),
        "fcmpswap" => pick(float(old) == float(y), x),
        "cmpst" => pick(old == x, y),
        "fcmpst" => pick(float(old) == float(x), y),
        "condxchg32" => [0, 32]
            .iter()
            .map(|first| {
                (pick(x >> (first + 31) & 1 != 0, x & !(1 << (first + 31))) >> first & 0xffff_ffff)
                    << first
            })
            .sum(),
        _ => panic!("{name} has no model"),
    }
}
