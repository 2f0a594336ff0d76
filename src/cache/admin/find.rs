//! Finding one shader by the start of its digest.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, ErrorKind};

use shaderd_guest::{Digest, Guest, Request, Shader, Stage};
use shaderd_proto::{Lookup, v1};
use strum::VariantArray;

use crate::cache::Cache;
use crate::cache::key::{guest_byte, kind, parse_code_key};
use crate::cache::sources::targets::Targets;
use crate::cache::sources::{Collection, Program};
use crate::store::Table;

impl Cache {
    pub fn find_shader(
        &self,
        request: &v1::FindShaderRequest,
    ) -> io::Result<v1::FindShaderResponse> {
        let table = self.source_table()?;
        let (guest, digest) = only_match(table, &request.digest.trim().to_ascii_lowercase())?;
        let stage_in = |program: &Program| {
            program
                .keys
                .iter()
                .find(|key| (key.guest, key.digest) == (guest, digest))
                .map(|key| key.stage)
        };
        let programs = Program::scan(table, &[kind::PROGRAM]);
        let mut programs = Vec::from_iter(programs.filter_map(|it| Some((stage_in(&it)?, it))));
        programs.sort_by_key(|(_, program)| Reverse(program.record.first_used));

        let lost = || io::Error::new(ErrorKind::NotFound, "the shader's program is damaged");
        let (stage, found) = match programs.get(request.program as usize) {
            Some((stage, program)) => {
                let target = Targets::load(table).of(program)[0].clone();
                let shaders = program.shaders(table).ok_or_else(lost)?;
                (*stage, Request { shaders, host: target.host, layout: target.layout })
            }
            None if request.program == 0 => {
                let shader = self.loose_code(table, guest, digest).ok_or_else(lost)?;
                (shader.stage, Request::new(vec![shader]))
            }
            None => {
                let message = format!("the shader's programs number only {}", programs.len());
                return Err(io::Error::new(ErrorKind::NotFound, message));
            }
        };
        let collections = programs.iter().filter_map(|(_, it)| Collection::of(&it.entry.key));
        let names = BTreeSet::from_iter(collections.map(|collection| collection.name(table)));
        Ok(v1::FindShaderResponse {
            digest: digest.0.to_vec().into(),
            stage: v1::Stage::from(stage).into(),
            programs: programs.len() as u32,
            collections: names.into_iter().collect(),
            request: Some((&Lookup::new(found)).into()),
        })
    }

    /// Code that is in no program, as a stage in which it has this digest.
    pub(in crate::cache) fn loose_code(
        &self,
        table: &Table,
        guest: Guest,
        digest: Digest,
    ) -> Option<Shader> {
        let code = table.get(&[&[kind::CODE, guest_byte(guest)], &digest.0[..]].concat())?;
        let shaders =
            Stage::VARIANTS.iter().rev().map(|&stage| Shader::new(guest, stage, code.clone()));
        let mut fitting =
            shaders.filter(|it| self.identify(it).is_some_and(|it| it.digest == digest));
        Some(fitting.next().unwrap_or_else(|| Shader::new(guest, Stage::Compute, code.clone())))
    }
}

fn only_match(table: &Table, hex: &str) -> io::Result<(Guest, Digest)> {
    let padded = blake3::Hash::from_hex(format!("{hex:0<64}")).ok().filter(|_| !hex.is_empty());
    let Some(padded) = padded else {
        let message = format!("{hex:?} is not 1 to 64 hexadecimal digits of a shader's digest");
        return Err(io::Error::new(ErrorKind::InvalidInput, message));
    };
    let whole_bytes = &padded.as_bytes()[..hex.len() / 2];
    let candidates = Guest::VARIANTS
        .iter()
        .flat_map(|&guest| table.scan(&[&[kind::CODE, guest_byte(guest)], whole_bytes].concat()));
    let matches = candidates.filter_map(|entry| parse_code_key(&entry.key));
    match matches
        .filter(|(_, digest)| digest.to_string().starts_with(hex))
        .take(2)
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        [] => {
            let message = format!(
                "no stored shader's digest starts with {hex}: `shaderd list COLLECTION` shows them"
            );
            Err(io::Error::new(ErrorKind::NotFound, message))
        }
        [(_, first), (_, second), ..] => {
            let message = format!("{hex} starts several digests, such as {first} and {second}");
            Err(io::Error::new(ErrorKind::InvalidInput, message))
        }
    }
}
