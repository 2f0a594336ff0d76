//! The two attributes of a function that mean something in DXIL.

use hashbrown::HashMap;

use super::Decoded;
use super::stream::{Block, Stream, spells};

/// What becomes of denormal singles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Denormals {
    #[default]
    Any,
    Preserve,
    Flush,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub denormals: Denormals,
    pub waves_include_helpers: bool,
}

/// A function names a list, which names groups.
#[derive(Default)]
pub(super) struct AttributeTable {
    groups: HashMap<u64, Attributes>,
    lists: Vec<Attributes>,
}

impl AttributeTable {
    /// Lists count from 1.
    pub fn list(&self, number: u32) -> Attributes {
        self.lists.get(number.wrapping_sub(1) as usize).copied().unwrap_or_default()
    }

    pub fn read_groups(&mut self, stream: &mut Stream, block: Block) -> Decoded {
        while stream.next_record(block)?.is_some() {
            let attributes = parse(stream.fields_from(2));
            if attributes != Attributes::default() {
                self.groups.insert(stream.fields[0], attributes);
            }
        }
        Ok(())
    }

    pub fn read_lists(&mut self, stream: &mut Stream, block: Block) -> Decoded {
        while stream.next_record(block)?.is_some() {
            let mut all = Attributes::default();
            for group in stream.fields.iter().filter_map(|number| self.groups.get(number)) {
                all.denormals = all.denormals.max(group.denormals);
                all.waves_include_helpers |= group.waves_include_helpers;
            }
            self.lists.push(all);
        }
        Ok(())
    }
}

/// Each attribute is a form, and then one or two numbers, or one or two strings that end in 0.
fn parse(mut fields: &[u64]) -> Attributes {
    fn string<'a>(fields: &mut &'a [u64]) -> &'a [u64] {
        let mut parts = fields.splitn(2, |&field| field == 0);
        let text = parts.next().unwrap_or_default();
        *fields = parts.next().unwrap_or_default();
        text
    }
    let mut attributes = Attributes::default();
    while let Some(&form) = fields.split_off_first() {
        if form < 2 {
            fields = fields.get(1 + form as usize..).unwrap_or_default();
            continue;
        }
        let key = string(&mut fields);
        let value = if form == 4 { string(&mut fields) } else { &[] };
        attributes.waves_include_helpers |= spells(key, "waveops-include-helper-lanes");
        if spells(key, "fp32-denorm-mode") {
            let modes = [("preserve", Denormals::Preserve), ("ftz", Denormals::Flush)];
            let mode = modes.into_iter().find(|(name, _)| spells(value, name));
            attributes.denormals = mode.map_or(Denormals::Any, |(_, mode)| mode);
        }
    }
    attributes
}
